#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "roost/metrics/histogram.h"

// What every contestant shares: its command line, the clock of a run, and the line that it prints.
//
//   PROGRAM server PORT
//   PROGRAM client PORT BYTES CONNECTIONS IN_FLIGHT_EACH SECONDS STYLE
//
// A client prints: calls/s p50_us p99_us errors. docs/performance.md describes the styles.
// The environment holds what only a few rows change:
//
//   BENCH_WARM_UP  seconds before a client starts to count; 0.5 if it is not set
//   BENCH_RATE     calls a second in the style `open`, which also prints: p99.9_us shed
//   BENCH_TICKED   those calls leave each millisecond, as they do when gRPC's polling thread paces them
//   BENCH_TEXT     the payload is text that compresses, and not random bytes
//   BENCH_NESTED   the message is an Order, and not a Blob, in the style `async`
//   BENCH_TRACED   each end has an interceptor that reads the call's span
//   BENCH_POOL     the handler is a plain function on a pool of threads
//   BENCH_WORK_US  how long Roost's handler computes
namespace bench {

using Clock = std::chrono::steady_clock;

inline constexpr std::chrono::seconds kCallTimeout{3};

bool is_set(const char* variable);
double number_from(const char* variable, double otherwise);

struct Workload {
  std::size_t in_flight() const { return connections * in_flight_each; }

  std::uint16_t port = 0;
  std::string payload;
  std::size_t connections = 0;
  std::size_t in_flight_each = 0;
  std::string style;
};

// A call is shed if it is refused for load, or misses its deadline.
enum class Ending { correct, wrong, shed };

// The measurements of one thread.
class Tally {
 public:
  Tally(Clock::time_point from, Clock::time_point until) : from_(from), until_(until) {}

  // Takes a call that has just ended, and moves `began` to now. False once the run is over.
  bool record(Clock::time_point& began, bool correct);

  // Takes a call of an open loop. It is timed from when it was due, however late it ends.
  void record_scheduled(Clock::time_point due, Ending ending);

  // For a run whose calls are counted by the server.
  void set_calls(std::uint64_t calls) { calls_ = calls; }
  Clock::time_point from() const { return from_; }
  Clock::time_point until() const { return until_; }

  void merge(const Tally& other);
  // Calls during the warm-up count only if they failed.
  std::string report() const;
  std::string report_tail() const;
  std::uint64_t errors() const { return errors_; }

 private:
  bool counts(Clock::time_point time) const { return time >= from_ && time < until_; }
  double percentile_us(double share) const;

  Clock::time_point from_;
  Clock::time_point until_;
  std::uint64_t calls_ = 0;
  std::uint64_t errors_ = 0;
  std::uint64_t shed_ = 0;
  roost::Histogram latencies_;
};

// Runs `caller(connection, tally)` on a thread for each call in flight.
void run_blocking_callers(const Workload& workload, Tally& tally,
                          const std::function<void(std::size_t, Tally&)>& caller);

// The times at which the calls of an open loop are due: a steady rate, whatever the replies do.
class Schedule {
 public:
  explicit Schedule(const Tally& tally);

  // Empty once the run is over.
  std::optional<Clock::time_point> next();

 private:
  double rate_ = number_from("BENCH_RATE", 1000);
  Clock::time_point start_ = Clock::now();
  Clock::time_point until_;
  std::uint64_t calls_ = 0;
};

// Makes `call(connection)` once on each, prints "idle", and does nothing until its standard input ends.
void call_once_and_idle(const Workload& workload, const std::function<bool(std::size_t)>& call);

// The path of a file that holds `bytes`, and goes when the process does.
std::string temporary_file(const std::string& bytes);

// `serve` runs until the process is signalled, and `drive` until its tally says that the run is over.
int run_contestant(int argc, char** argv, const std::vector<std::string>& styles,
                   const std::function<int(std::uint16_t)>& serve,
                   const std::function<void(const Workload&, Tally&)>& drive);

}  // namespace bench
