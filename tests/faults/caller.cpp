// Calls the ledger steadily until SIGTERM, and prints a line when each call begins and another when it ends.
#include <csignal>
#include <random>
#include <thread>

#include "lab.roost.h"
#include "roost/roost.h"

namespace {

using namespace std::chrono_literals;

std::atomic<bool> stopping = false;

double seconds_of(roost::TimePoint time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

void record_ending(const std::string& call, const char* method, roost::TimePoint began,
                   const roost::Result<std::string>& reply) {
  lab::Note answer;
  std::string execution(to_string(reply ? roost::Execution::ran : reply.error().execution()));
  std::replace(execution.begin(), execution.end(), ' ', '_');
  fmt::print("{} {} {:.6f} {:.6f} {} {} {}\n", call, method, seconds_of(began),
             seconds_of(roost::Clock::now()), to_string(reply ? roost::Code::ok : reply.error().code()),
             execution, reply && answer.ParseFromString(*reply) ? answer.text() : "-");
}

}  // namespace

int main(int argc, char** argv) {
  roost::Settings settings;
  std::string name;
  roost::Duration longest = 20ms;
  bool repeats_writes = false;
  if (auto exit_code = roost::parse_command_line(
          argc, argv, "Calls lab.Ledger.", settings,
          {roost::Option::text("name", name, "What its calls' names begin with"),
           roost::Option::duration("longest-call", longest, "The most that a handler is asked to take"),
           roost::Option::boolean("repeat-writes", repeats_writes,
                                  "Take Charge for idempotent, which is a fault")})) {
    return *exit_code;
  }
  std::signal(SIGTERM, [](int /*signal*/) { stopping = true; });
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  std::atomic<int> open = 0;
  roost::Runtime runtime(settings);
  const roost::UntypedMethod get = runtime.method("lab.Ledger/Get").idempotent();
  const roost::UntypedMethod write = runtime.method("lab.Ledger/Charge");
  const roost::UntypedMethod charge = repeats_writes ? write.idempotent() : write;
  std::minstd_rand dice(1);
  for (std::uint64_t number = 0; !stopping; ++number, std::this_thread::sleep_for(5ms)) {
    const bool writes = number % 3 != 0;
    lab::Note request;
    request.set_text(fmt::format("{}-{}", name, number));
    request.set_number(std::uniform_int_distribution<std::int64_t>(0, longest / 1ms)(dice));
    fmt::print("{}\n", request.text());
    ++open;
    const auto on_end = [&open, writes, call = request.text(),
                         began = roost::Clock::now()](const roost::Result<std::string>& reply) {
      record_ending(call, writes ? "Charge" : "Get", began, reply);
      --open;
    };
    (writes ? charge : get).call(request.SerializeAsString(), on_end);
  }
  // A call that never ends is cancelled with the runtime, and so shows as late.
  const roost::TimePoint give_up = roost::Clock::now() + 3 * settings.client.call_timeout;
  while (open > 0 && roost::Clock::now() < give_up) std::this_thread::sleep_for(5ms);
}
