#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

namespace roost {

// Latencies to within a 64th, for load generators. For one thread.
class Histogram {
 public:
  using Latency = std::chrono::nanoseconds;

  void add(Latency latency) {
    const auto ticks = static_cast<std::uint64_t>(std::max<Latency::rep>(latency.count(), 0));
    const auto shift = static_cast<unsigned>(std::bit_width(ticks >> (kBits + 1)));
    ++counts_[(std::size_t{shift} << kBits) + (ticks >> shift)];
    ++count_;
  }

  void add(const Histogram& other) {
    std::transform(counts_.begin(), counts_.end(), other.counts_.begin(), counts_.begin(), std::plus());
    count_ += other.count_;
  }

  std::uint64_t count() const { return count_; }

  // The latency that this part of them is at or under. Zero if there is none.
  Latency quantile(double part) const {
    std::size_t bucket = 0;
    for (std::uint64_t seen = counts_.front();
         static_cast<double>(seen) < part * static_cast<double>(count_);) {
      seen += counts_[++bucket];
    }
    return ceiling_of(bucket);
  }

  std::uint64_t count_up_to(Latency limit) const {
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; seen < count_ && ceiling_of(bucket) <= limit; ++bucket) {
      seen += counts_[bucket];
    }
    return seen;
  }

 private:
  static constexpr unsigned kBits = 6;

  static Latency ceiling_of(std::size_t bucket) {
    const std::size_t shift = std::max<std::size_t>(bucket >> kBits, 1) - 1;
    return Latency(static_cast<Latency::rep>(((bucket + 1 - (shift << kBits)) << shift) - 1));
  }

  std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(std::size_t{64} << kBits);
  std::uint64_t count_ = 0;
};

}  // namespace roost
