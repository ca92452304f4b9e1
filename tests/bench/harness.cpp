#include "harness.h"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

namespace bench {
namespace {

Clock::duration in_ticks(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

std::string random_bytes(std::size_t count) {
  std::minstd_rand random(std::random_device{}());
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

// Like a log, it compresses to about a sixth.
std::string random_text(std::size_t count) {
  std::minstd_rand random(std::random_device{}());
  std::string text;
  while (text.size() < count) {
    text +=
        fmt::format("level=info user={} path=/orders/{} status=200\n", random() % 1000, random() % 100000);
  }
  text.resize(count);
  return text;
}

}  // namespace

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

double number_from(const char* variable, double otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stod(text) : otherwise;
}

bool Tally::record(Clock::time_point& began, bool correct) {
  const Clock::time_point now = Clock::now();
  if (!correct) {
    ++errors_;
  } else if (counts(now)) {
    ++calls_;
    latencies_.add(now - began);
  }
  began = now;
  return now < until_;
}

void Tally::record_scheduled(Clock::time_point due, Ending ending) {
  const Clock::time_point now = Clock::now();
  if (ending == Ending::wrong) ++errors_;
  if (ending == Ending::shed && counts(now)) ++shed_;
  if (ending == Ending::correct && counts(now)) ++calls_;
  if (counts(due)) latencies_.add(now - due);
}

void Tally::merge(const Tally& other) {
  calls_ += other.calls_;
  errors_ += other.errors_;
  shed_ += other.shed_;
  latencies_.add(other.latencies_);
}

double Tally::percentile_us(double share) const {
  return std::chrono::duration<double, std::micro>(latencies_.quantile(share)).count();
}

std::string Tally::report() const {
  const double rate = static_cast<double>(calls_) / std::chrono::duration<double>(until_ - from_).count();
  return fmt::format("{:.0f} {:.1f} {:.1f} {}", rate, percentile_us(0.5), percentile_us(0.99), errors_);
}

std::string Tally::report_tail() const { return fmt::format(" {:.1f} {}", percentile_us(0.999), shed_); }

void run_blocking_callers(const Workload& workload, Tally& tally,
                          const std::function<void(std::size_t, Tally&)>& caller) {
  std::vector<Tally> tallies(workload.in_flight(), tally);
  std::vector<std::thread> threads;
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    threads.emplace_back([&, index] { caller(index % workload.connections, tallies[index]); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Tally& own : tallies) tally.merge(own);
}

Schedule::Schedule(const Tally& tally) : until_(tally.until()) {
  if (rate_ <= 0) throw std::runtime_error("BENCH_RATE must be positive");
  prctl(PR_SET_TIMERSLACK, 1UL);  // Or the kernel wakes this thread up to 50 us late.
}

std::optional<Clock::time_point> Schedule::next() {
  const Clock::time_point due = start_ + in_ticks(static_cast<double>(calls_++) / rate_);
  return due < until_ ? std::optional(due) : std::nullopt;
}

void call_once_and_idle(const Workload& workload, const std::function<bool(std::size_t)>& call) {
  for (std::size_t connection = 0; connection < workload.connections; ++connection) {
    if (!call(connection)) throw std::runtime_error("a call failed");
  }
  fmt::print("idle\n");
  std::fflush(stdout);
  while (std::getchar() != EOF) continue;
}

std::string temporary_file(const std::string& bytes) {
  std::FILE* file = std::tmpfile();
  if (file == nullptr || std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size() ||
      std::fflush(file) != 0) {
    throw std::runtime_error("cannot write a temporary file");
  }
  return fmt::format("/proc/self/fd/{}", fileno(file));
}

int run_contestant(int argc, char** argv, const std::vector<std::string>& styles,
                   const std::function<int(std::uint16_t)>& serve,
                   const std::function<void(const Workload&, Tally&)>& drive) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  try {
    const auto port = [&args] { return static_cast<std::uint16_t>(std::stoul(args[1])); };
    if (args.size() == 2 && args[0] == "server") return serve(port());
    if (args.size() == 7 && args[0] == "client" && std::count(styles.begin(), styles.end(), args[6]) != 0) {
      const auto make_payload = is_set("BENCH_TEXT") ? random_text : random_bytes;
      const Workload workload{port(), make_payload(std::stoul(args[2])), std::stoul(args[3]),
                              std::stoul(args[4]), args[6]};
      const Clock::time_point from = Clock::now() + in_ticks(number_from("BENCH_WARM_UP", 0.5));
      Tally tally(from, from + in_ticks(std::stod(args[5])));
      drive(workload, tally);
      fmt::print("{}{}\n", tally.report(), workload.style == "open" ? tally.report_tail() : "");
      return tally.errors() == 0 ? 0 : 1;
    }
  } catch (const std::invalid_argument&) {
    fmt::print(stderr, "an argument is not a number\n");
  } catch (const std::exception& failure) {
    fmt::print(stderr, "{}\n", failure.what());
    return 1;
  }
  fmt::print(stderr,
             "usage: {0} server PORT\n       {0} client PORT BYTES CONNECTIONS IN_FLIGHT_EACH SECONDS {1}\n",
             argv[0], fmt::join(styles, "|"));
  return 2;
}

}  // namespace bench
