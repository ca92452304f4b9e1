#include "routing/latencies.h"

#include <cmath>
#include <map>
#include <utility>

namespace roost {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCurrentFor = 10s;
constexpr Duration kLeastGap = 1ms;
constexpr double kChanceOfError = 1e-7;
constexpr std::size_t kMostPeersCompared = 8;

}  // namespace

// What is usual for a method, by some of its providers.
struct Latencies::Norm {
  Norm(std::span<const Series* const> peers, const Series* except, std::size_t factor) {
    std::vector<Duration> all;
    for (const Series* peer : peers) {
      if (peer != except) all.insert(all.end(), peer->samples().begin(), peer->samples().end());
    }
    if (all.empty()) return;
    const auto median = all.begin() + std::ssize(all) / 2;
    std::nth_element(all.begin(), median, all.end());
    limit = std::max(*median * static_cast<Duration::rep>(factor), *median + kLeastGap);
    const auto over = std::count_if(median, all.end(), [this](Duration each) { return each > limit; });
    const double chance = static_cast<double>(over + 1) / static_cast<double>(all.size() + 2);
    unlikely_run = static_cast<std::size_t>(std::ceil(std::log(kChanceOfError) / std::log(chance)));
  }

  bool exceeded_by(const Series& series) const { return series.latest_over(limit) >= unlikely_run; }

  Duration limit = Duration::max();
  std::size_t unlikely_run = kKept;
};

std::size_t Latencies::Series::latest_over(Duration limit) const {
  std::size_t run = 0;
  while (run < samples().size() && latest[(count - 1 - run) % kKept] > limit) ++run;
  return run;
}

Latencies::Series& Latencies::find(std::string_view method) {
  const auto found = std::find_if(series_.begin(), series_.end(),
                                  [method](const Series& series) { return series.method == method; });
  return found != series_.end() ? *found : series_.emplace_back(Series{method});
}

std::vector<unsigned> Latencies::judge(std::span<Latencies* const> providers, std::size_t factor,
                                       TimePoint now) {
  std::map<std::string_view, std::vector<std::pair<std::size_t, Series*>>> current;
  for (std::size_t index = 0; index < providers.size(); ++index) {
    for (Series& series : providers[index]->series_) {
      if (series.count != series.judged_count) series.current_until = now + kCurrentFor;
      if (now < series.current_until) current[series.method].emplace_back(index, &series);
    }
  }
  std::vector<unsigned> strikes(providers.size());
  for (const auto& [method, all] : current) {
    std::vector<const Series*> peers;
    const std::size_t stride = (all.size() + kMostPeersCompared - 1) / kMostPeersCompared;
    for (std::size_t place = 0; place < all.size(); place += stride) peers.push_back(all[place].second);
    const Norm common(peers, nullptr, factor);
    for (std::size_t place = 0; place < all.size(); ++place) {
      const auto [index, series] = all[place];
      if (std::exchange(series->judged_count, series->count) == series->count) continue;
      const bool slow = (place % stride == 0 ? Norm(peers, series, factor) : common).exceeded_by(*series);
      series->strikes = slow ? series->strikes + 1 : 0;
      strikes[index] = std::max(strikes[index], series->strikes);
    }
  }
  return strikes;
}

}  // namespace roost
