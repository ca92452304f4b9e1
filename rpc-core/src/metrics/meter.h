#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "roost/base/error.h"
#include "roost/base/time.h"
#include "roost/metrics/metric_sheet.h"

namespace roost {

// Counts the calls of one method and their latencies. One thread writes it, and any may read it.
class alignas(64) Meter {
 public:
  // Thirteen for each power of ten, from a microsecond to a thousand seconds.
  static constexpr std::size_t kBuckets = 118;
  static constexpr std::size_t kCodes = 17;

  struct Reading {
    std::uint64_t begun = 0;
    std::array<std::uint64_t, kCodes> ended{};
    std::uint64_t retries = 0;
    std::uint64_t queued = 0;
    std::array<std::uint64_t, kBuckets> latencies{};
    std::uint64_t total_nanoseconds = 0;

    std::uint64_t calls() const;
    std::uint64_t errors() const { return calls() - ended.front(); }
    // Of the calls that ended, and of their latencies.
    Reading since(const Reading& earlier) const;
    // To within a quarter, and never less. Zero if nothing was timed.
    Duration quantile(double part) const;
    // What both sides have. `side` is "server" or "client".
    void write(MetricSheet& sheet, std::string_view side, MetricSheet::Labels labels) const;
  };

  void begin() { add(begun_, 1); }
  void end(Code code) { add(ended_[static_cast<std::size_t>(code)], 1); }
  void retry() { add(retries_, 1); }
  void queue(int change) { add(queued_, static_cast<std::uint64_t>(change)); }

  void time(Duration latency, std::uint64_t calls = 1) {
    if (latency <= floor_ || latency > ceiling_) move_to_bucket_of(latency);
    add(latencies_[bucket_], calls);
    add(total_nanoseconds_, calls * static_cast<std::uint64_t>(latency.count()));
  }

  // Reading the clock costs a tenth of the quickest call. So of those that never waited and came close
  // together, only every sixteenth is timed, and stands for the rest.
  template <class Now>
  void sample(TimePoint arrival, bool waited, Now now) {
    if (waited) return time(now() - arrival);
    if (++untimed_ < 16 && arrival - timed_arrival_ < std::chrono::microseconds(100)) return;
    timed_arrival_ = arrival;
    time(now() - arrival, std::exchange(untimed_, 0));
  }

  void add_to(Reading& reading) const;

 private:
  using Counter = std::atomic<std::uint64_t>;

  static void add(Counter& counter, std::uint64_t amount) {
    counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  void move_to_bucket_of(Duration latency);

  // That of the last latency, which is most often that of the next.
  std::size_t bucket_ = 0;
  Duration floor_{};
  Duration ceiling_{};
  std::uint64_t untimed_ = 0;
  TimePoint timed_arrival_;
  Counter total_nanoseconds_ = 0;
  Counter begun_ = 0;
  std::array<Counter, kCodes> ended_{};
  Counter retries_ = 0;
  Counter queued_ = 0;
  std::array<Counter, kBuckets> latencies_{};
};

}  // namespace roost
