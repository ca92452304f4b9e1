#pragma once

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

  // Compares providers' new latencies with their peers' median, method by method. Gives for each how many
  // times in a row it has now been over `factor` times slower at one, and 0 if it had nothing new to judge.
  static std::vector<unsigned> judge(std::span<Latencies* const> providers, std::size_t factor,
                                     TimePoint now);

 private:
  static constexpr std::size_t kKept = 8;

  struct Series {
    std::string_view method;
    std::array<Duration, kKept> latest{};
    std::size_t count = 0;  // Since it was last judged.
    Duration median{};
    TimePoint current_until{};
    unsigned strikes = 0;
  };

  Series& find(std::string_view method);

  std::vector<Series> series_;
};

}  // namespace roost
