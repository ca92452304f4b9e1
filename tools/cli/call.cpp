#include <future>
#include <thread>

#include "output.h"
#include "roost/web/json.h"
#include "target.h"

namespace roost::cli {
namespace {

class Narrator final : public ClientInterceptor {
  void after(const ClientContext& context, const Status& outcome) override {
    if (context.method.interface().starts_with("grpc.reflection.")) return;
    const auto tell = [](const std::string& line) { print_line(line, stderr); };
    tell(fmt::format("{} {} after {} trace={}", outcome ? "OK" : to_string(outcome.error().code()),
                     context.method.path(),
                     format_milliseconds(in_milliseconds(Clock::now() - context.started)),
                     context.span.trace.to_string()));
    int number = 0;
    for (const Attempt& attempt : context.attempts) {
      tell(fmt::format("  #{} {} {} (handler {}), {}: {}; {}retried: {}", ++number, attempt.address,
                       to_string(attempt.code), to_string(attempt.execution),
                       format_milliseconds(in_milliseconds(attempt.elapsed)), attempt.message,
                       attempt.retried ? "" : "not ", attempt.why));
    }
    if (outcome) tell(fmt::format("  #{} {} OK", ++number, context.provider));
    for (const auto& [key, value] : outcome.metadata().entries()) {
      tell(fmt::format("  {}: {}", key,
                       Metadata::is_binary(key) ? fmt::format("({} bytes)", value.size()) : value));
    }
  }
};

void print_reply(const std::string& bytes, const Target& target) {
  print_line(*web::to_json(bytes, *target.schema().output_type()));
}

// Requests are read on a thread that is left behind if the stream ends first, since it may be waiting for a
// person.
Status converse(const std::shared_ptr<Target>& target, const CallOptions& options) {
  const std::optional<std::string> only =
      target->schema().client_streaming() ? std::nullopt : std::optional(target->read_request());
  const auto stream = target->method().blocking().stream(options);
  std::promise<Status> mistake;
  std::future<Status> mistaken = mistake.get_future();
  std::thread([target, stream, only, mistake = std::move(mistake)]() mutable {
    try {
      std::optional<std::string> request = only ? only : target->read_line();
      while (request && stream.write(*request)) request = only ? std::nullopt : target->read_line();
      stream.close_writing();
      mistake.set_value({});
    } catch (const Exception& failure) {
      mistake.set_value(failure.error());
      stream.cancel();
    }
  }).detach();

  while (const std::optional<std::string> reply = stream.read()) print_reply(*reply, *target);
  Status outcome = stream.finish();
  const Status input =
      mistaken.wait_for(Duration::zero()) == std::future_status::ready ? mistaken.get() : Status();
  return input ? outcome : input;
}

class CallCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {
        "call",
        "Calls a method with JSON, by name or by address",
        "  roost call demo.Greeter/Hello '{\"name\": \"Ada\"}'\n"
        "  roost call -v 10.0.0.2:7000 shop.Orders/Get @request.json -H 'authorization: Bearer 123'\n"
        "  roost call numbers.Numbers/Sum < numbers.jsonl    # a stream has a message on each line\n",
        Target::kArguments,
        {metadata_.option(),
         Option::duration("timeout", timeout_, "In place of call-timeout; a stream has none without it"),
         Option::boolean("verbose", verbose_, "List the attempts and the reply's metadata on standard error")
             .or_letter('v')}};
  }

  bool run(Invocation& invocation) override {
    if (verbose_) invocation.settings.client.interceptors.push_back(std::make_shared<Narrator>());
    if (timeout_ != Duration::zero()) invocation.settings.client.call_timeout = timeout_;
    CallOptions options = metadata_.call_options();
    const auto target = std::make_shared<Target>(invocation, options);
    if (timeout_ != Duration::zero()) options = options.timeout(timeout_);

    if (target->schema().client_streaming() || target->schema().server_streaming()) {
      require(converse(target, options));
    } else {
      print_reply(*target->method().blocking().call(options, target->read_request()), *target);
    }
    return true;
  }

  MetadataFlag metadata_;
  Duration timeout_{};
  bool verbose_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_call() { return std::make_unique<CallCommand>(); }

}  // namespace roost::cli
