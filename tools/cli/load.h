#pragma once

#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>
#include <map>

#include "roost/metrics/histogram.h"
#include "subcommand.h"

namespace roost::cli {

// How the calls of one method have ended. For the runtime's only loop, until the load is over.
class Tally final : public ClientInterceptor {
 public:
  using Counts = std::array<std::uint64_t, static_cast<std::size_t>(Code::unauthenticated) + 1>;

  bool counting = false;
  std::map<std::string, Counts, std::less<>> by_provider;  // The last that each call tried, or "".
  std::uint64_t errors = 0;
  std::uint64_t retries = 0;
  std::optional<Error> first_error;

 private:
  void after(const ClientContext& context, const Status& outcome) override;
};

// Makes one call again and again, on the runtime's only loop, until its time is up or SIGINT or SIGTERM
// comes.
class Load {
 public:
  struct Plan {
    std::size_t rate = 0;  // With none, each call starts when another ends.
    std::size_t concurrency = 0;
    Duration length{};
  };

  struct Outcome {
    Histogram latencies;
    std::uint64_t unsent = 0;
    Duration elapsed{};
  };

  // `on_second` is called on the loop.
  Load(Runtime& runtime, UntypedMethod method, CallOptions options, std::string request, const Plan& plan,
       std::function<void(const Outcome&)> on_second);

  Outcome run();

 private:
  void begin();
  void pace();
  void launch(TimePoint due);
  void tick();
  void stop();
  void end_if_quiet();
  TimePoint due_of(std::uint64_t call) const;

  Runtime& runtime_;
  const UntypedMethod method_;
  const CallOptions options_;
  const std::string request_;
  const Plan plan_;
  const std::function<void(const Outcome&)> on_second_;

  asio::steady_timer pacer_{runtime_.executor()};
  asio::steady_timer ticker_{runtime_.executor()};
  asio::signal_set signals_{runtime_.executor(), SIGINT, SIGTERM};
  TimePoint began_;
  Duration least_elapsed_{};  // A schedule lasts beyond its last call.
  std::uint64_t launched_ = 0;
  bool stopping_ = false;
  Outcome outcome_;
  std::promise<void> ended_;
};

}  // namespace roost::cli
