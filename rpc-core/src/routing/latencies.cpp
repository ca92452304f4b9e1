#include "routing/latencies.h"

#include <algorithm>
#include <map>
#include <utility>

namespace roost {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFewestJudged = 3;
constexpr Duration kCurrentFor = 10s;
constexpr Duration kLeastGap = 1ms;

// Of all but one entry that equals `own`. There must be another.
Duration median_of_others(const std::vector<Duration>& sorted, Duration own) {
  const std::size_t middle = (sorted.size() - 2) / 2;
  return sorted[own <= sorted[middle] ? middle + 1 : middle];
}

}  // namespace

Latencies::Series& Latencies::find(std::string_view method) {
  const auto found = std::find_if(series_.begin(), series_.end(),
                                  [method](const Series& series) { return series.method == method; });
  return found != series_.end() ? *found : series_.emplace_back(Series{method});
}

std::vector<unsigned> Latencies::judge(std::span<Latencies* const> providers, std::size_t factor,
                                       TimePoint now) {
  std::map<std::string_view, std::vector<Duration>> medians;
  std::vector<std::pair<std::size_t, Series*>> renewed;
  for (std::size_t index = 0; index < providers.size(); ++index) {
    for (Series& series : providers[index]->series_) {
      if (series.count >= kFewestJudged) {
        const auto kept = std::span(series.latest).first(std::min(std::exchange(series.count, 0), kKept));
        std::sort(kept.begin(), kept.end());
        series.median = kept[(kept.size() - 1) / 2];
        series.current_until = now + kCurrentFor;
        renewed.emplace_back(index, &series);
      }
      if (now < series.current_until) medians[series.method].push_back(series.median);
    }
  }
  for (auto& [method, all] : medians) std::sort(all.begin(), all.end());
  std::vector<unsigned> strikes(providers.size());
  for (const auto& [index, series] : renewed) {
    const std::vector<Duration>& all = medians[series->method];
    const Duration usual = all.size() > 1 ? median_of_others(all, series->median) : series->median;
    const bool slow =
        series->median > usual * static_cast<Duration::rep>(factor) && series->median > usual + kLeastGap;
    series->strikes = slow ? series->strikes + 1 : 0;
    strikes[index] = std::max(strikes[index], series->strikes);
  }
  return strikes;
}

}  // namespace roost
