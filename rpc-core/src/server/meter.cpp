#include "server/meter.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace roost {

using std::chrono::microseconds;

std::size_t Meter::bucket_of(Duration latency) {
  const auto count = static_cast<std::uint64_t>(std::max<Duration::rep>(latency / microseconds(1), 0));
  const std::size_t shift = std::max<std::size_t>(std::bit_width(count), 3) - 3;
  return std::min(4 * shift + (count >> shift), kBuckets - 1);
}

void Meter::add_to(Reading& reading) const {
  reading.errors += errors_.load(std::memory_order_relaxed);
  reading.calls += calls_.load(std::memory_order_relaxed);
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    reading.latencies[bucket] += latencies_[bucket].load(std::memory_order_relaxed);
  }
}

Meter::Reading Meter::Reading::since(const Reading& earlier) const {
  Reading gain{calls - earlier.calls, errors - earlier.errors};
  std::transform(latencies.begin(), latencies.end(), earlier.latencies.begin(), gain.latencies.begin(),
                 std::minus());
  return gain;
}

Duration Meter::Reading::quantile(double part) const {
  std::array<std::uint64_t, kBuckets> up_to{};
  std::partial_sum(latencies.begin(), latencies.end(), up_to.begin());
  if (up_to.back() == 0) return {};
  const auto rank = static_cast<std::uint64_t>(part * static_cast<double>(up_to.back() - 1));
  const std::int64_t next = std::upper_bound(up_to.begin(), up_to.end(), rank) - up_to.begin() + 1;
  return microseconds(next < 8 ? next : (4 + next % 4) << (next / 4 - 1));
}

}  // namespace roost
