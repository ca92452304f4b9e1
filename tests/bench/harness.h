#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// What every contestant shares: its command line, the clock of a run, and the line that it prints.
//
//   PROGRAM server PORT
//   PROGRAM client PORT BYTES CONNECTIONS IN_FLIGHT_EACH SECONDS STYLE
//
// A client prints: calls/s p50_us p99_us errors. docs/performance.md describes the styles.
namespace bench {

using Clock = std::chrono::steady_clock;

inline constexpr std::chrono::seconds kCallTimeout{3};

struct Workload {
  std::uint16_t port = 0;
  std::string payload;
  std::size_t connections = 0;
  std::size_t in_flight_each = 0;
  std::string style;
};

// The measurements of one thread.
class Tally {
 public:
  Tally(Clock::time_point from, Clock::time_point until) : from_(from), until_(until) {}

  // Takes a call that has just ended, and moves `began` to now. False once the run is over.
  bool record(Clock::time_point& began, bool correct);

  // For a run whose calls are counted by the server.
  void set_calls(std::uint64_t calls) { calls_ = calls; }
  Clock::time_point from() const { return from_; }
  Clock::time_point until() const { return until_; }

  void merge(const Tally& other);
  // Calls during the warm-up count only if they failed.
  std::string report() const;
  std::uint64_t errors() const { return errors_; }

 private:
  double percentile_us(double share) const;

  Clock::time_point from_;
  Clock::time_point until_;
  std::uint64_t calls_ = 0;
  std::uint64_t errors_ = 0;
  std::vector<std::uint64_t> latencies_ =
      std::vector<std::uint64_t>(4096);  // Buckets 1/64 of a doubling wide.
};

// Runs `caller(connection, tally)` on a thread for each call in flight.
void run_blocking_callers(const Workload& workload, Tally& tally,
                          const std::function<void(std::size_t, Tally&)>& caller);

// `serve` runs until the process is signalled, and `drive` until its tally says that the run is over.
int run_contestant(int argc, char** argv, const std::vector<std::string>& styles,
                   const std::function<int(std::uint16_t)>& serve,
                   const std::function<void(const Workload&, Tally&)>& drive);

}  // namespace bench
