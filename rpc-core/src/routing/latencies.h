#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "roost/base/time.h"

namespace roost {

// The latest latencies of each method at one provider.
class Latencies {
 public:
  // The method's name must outlive this.
  void add(std::string_view method, Duration latency) {
    Series& series =
        !series_.empty() && series_.front().method.data() == method.data() ? series_.front() : find(method);
    series.latest[series.count++ % kKept] = latency;
  }
  void clear() { series_.clear(); }

  // A call is slow if it takes over `factor` times the peers' median for its method. A provider is slow if it
  // has had more such calls in a row than chance would give its peers. Gives for each how many times running
  // it has now been found slow, and 0 if it had nothing new to judge.
  static std::vector<unsigned> judge(std::span<Latencies* const> providers, std::size_t factor,
                                     TimePoint now);

 private:
  static constexpr std::size_t kKept = 32;

  struct Series {
    std::string_view method;
    std::size_t count = 0;
    std::size_t judged_count = 0;
    TimePoint current_until{};
    unsigned strikes = 0;
    std::array<Duration, kKept> latest{};

    std::span<const Duration> samples() const { return std::span(latest).first(std::min(count, kKept)); }
    std::size_t latest_over(Duration limit) const;
  };
  struct Norm;

  Series& find(std::string_view method);

  std::vector<Series> series_;
};

}  // namespace roost
