#include "metrics/meter.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace roost {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::array kSteps{1000ns, 1250ns, 1500ns, 1750ns, 2000ns, 2500ns, 3000ns,
                            3500ns, 4000ns, 5000ns, 6000ns, 7000ns, 8500ns};

constexpr auto kCeilings = [] {
  std::array<Duration, Meter::kBuckets> ceilings{};
  for (std::size_t bucket = 0; bucket < ceilings.size(); ++bucket) {
    ceilings[bucket] = bucket < kSteps.size() ? kSteps[bucket] : 10 * ceilings[bucket - kSteps.size()];
  }
  return ceilings;
}();

bool is_exported(std::size_t bucket) {
  const Duration step = kSteps[bucket % kSteps.size()];
  return (step == 1000ns || step == 2500ns || step == 5000ns) && kCeilings[bucket] >= 25us &&
         kCeilings[bucket] <= 50s;
}

}  // namespace

void Meter::move_to_bucket_of(Duration latency) {
  bucket_ = static_cast<std::size_t>(std::lower_bound(kCeilings.begin(), kCeilings.end() - 1, latency) -
                                     kCeilings.begin());
  floor_ = bucket_ == 0 ? Duration::min() : kCeilings[bucket_ - 1];
  ceiling_ = kCeilings[bucket_];
}

void Meter::add_to(Reading& reading) const {
  std::transform(ended_.begin(), ended_.end(), reading.ended.begin(), reading.ended.begin(), std::plus<>());
  reading.begun += begun_;
  reading.retries += retries_;
  reading.queued += queued_;
  std::transform(latencies_.begin(), latencies_.end(), reading.latencies.begin(), reading.latencies.begin(),
                 std::plus<>());
  reading.total_nanoseconds += total_nanoseconds_;
}

std::uint64_t Meter::Reading::calls() const { return std::reduce(ended.begin(), ended.end()); }

Meter::Reading Meter::Reading::since(const Reading& earlier) const {
  Reading gain;
  std::transform(ended.begin(), ended.end(), earlier.ended.begin(), gain.ended.begin(), std::minus());
  std::transform(latencies.begin(), latencies.end(), earlier.latencies.begin(), gain.latencies.begin(),
                 std::minus());
  return gain;
}

Duration Meter::Reading::quantile(double part) const {
  std::array<std::uint64_t, kBuckets> up_to{};
  std::partial_sum(latencies.begin(), latencies.end(), up_to.begin());
  if (up_to.back() == 0) return {};
  const auto rank = static_cast<std::uint64_t>(part * static_cast<double>(up_to.back() - 1));
  return kCeilings[static_cast<std::size_t>(std::upper_bound(up_to.begin(), up_to.end(), rank) -
                                            up_to.begin())];
}

void Meter::Reading::write(MetricSheet& sheet, std::string_view side, MetricSheet::Labels labels) const {
  const auto name = [side](std::string_view rest) { return fmt::format("roost_{}_{}", side, rest); };
  sheet.gauge(name("calls_in_flight"), "Calls that have begun and not ended.",
              begun - std::min(begun, calls()), labels);

  MetricSheet::Histogram histogram{.up_to = {}, .sum = static_cast<double>(total_nanoseconds) / 1e9};
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    histogram.count += static_cast<double>(latencies[bucket]);
    if (is_exported(bucket)) {
      histogram.up_to.emplace_back(Seconds(kCeilings[bucket]).count(), histogram.count);
    }
  }
  if (histogram.count != 0) {
    sheet.histogram(name("call_duration_seconds"), "How long calls took, without streams.", histogram,
                    labels);
  }

  labels.emplace_back("code", "");
  for (std::size_t code = 0; code < kCodes; ++code) {
    labels.back().second = to_string(static_cast<Code>(code));
    if (code == 0 || ended[code] != 0) {
      sheet.counter(name("calls_total"), "Calls that have ended, by status.", ended[code], labels);
    }
  }
}

}  // namespace roost
