#pragma once

#include <array>
#include <atomic>
#include <utility>

#include "roost/base/time.h"

namespace roost {

// Counts calls and their latencies. One thread writes it, and any may read it.
class alignas(64) Meter {
 public:
  // Four for each doubling, from a microsecond to over an hour.
  static constexpr std::size_t kBuckets = 128;

  struct Reading {
    std::uint64_t calls = 0;
    std::uint64_t errors = 0;
    std::array<std::uint64_t, kBuckets> latencies{};

    Reading since(const Reading& earlier) const;
    // To within a quarter, and never less. Zero if nothing was timed.
    Duration quantile(double part) const;
  };

  void count(bool failed) {
    add(calls_, 1);
    if (failed) add(errors_, 1);
  }

  // Reading the clock costs a tenth of the quickest call. So of those that never waited and came close
  // together, only every sixteenth is timed, and stands for the rest.
  template <class Now>
  void time(TimePoint arrival, bool waited, Now now) {
    if (waited) return add(latencies_[bucket_of(now() - arrival)], 1);
    if (++untimed_ < 16 && arrival - timed_arrival_ < std::chrono::microseconds(100)) return;
    timed_arrival_ = arrival;
    add(latencies_[bucket_of(now() - arrival)], std::exchange(untimed_, 0));
  }

  void add_to(Reading& reading) const;

 private:
  using Counter = std::atomic<std::uint64_t>;

  static void add(Counter& counter, std::uint64_t amount) {
    counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  static std::size_t bucket_of(Duration latency);

  Counter calls_ = 0;
  Counter errors_ = 0;
  std::uint64_t untimed_ = 0;
  TimePoint timed_arrival_;
  std::array<Counter, kBuckets> latencies_{};
};

}  // namespace roost
