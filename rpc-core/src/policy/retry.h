#pragma once

#include <algorithm>

#include "base/random.h"
#include "roost/base/time.h"

namespace roost {

// Keeps retries to a part of the calls, so that they cannot multiply the load on servers that are failing.
// A reserve covers one more try for each call that was in flight on a lost connection.
class RetryBudget {
 public:
  RetryBudget(std::size_t percent, std::size_t reserve)
      : per_call_(static_cast<double>(percent) / 100),
        full_reserve_(static_cast<double>(reserve)),
        reserve_(full_reserve_) {}

  void add_call() { ++calls_; }
  bool try_spend(bool may_use_reserve, TimePoint now);

 private:
  static constexpr double kPerSecond = 10;

  double per_call_;
  double full_reserve_;
  double reserve_;
  double earned_ = kPerSecond;
  std::uint64_t calls_ = 0;  // Not yet counted as earned.
  std::optional<TimePoint> counted_at_;
};

// A call whose attempt has failed.
struct RetryCase {
  const Error& error;
  bool idempotent = false;
  bool replayable = true;  // All that it has sent can be sent again.
  bool has_other_provider = true;
  std::size_t attempts = 1;
  std::size_t retries_used = 0;
  std::size_t retries_allowed = 0;
  Duration time_left{};
};

struct RetryDecision {
  bool retry = false;
  std::string_view why;
  // Set if it uses one of the call's retries. Any other goes at once, since no server did any work for it.
  std::optional<Duration> wait{};
};

// Never repeats a call that may have run, unless it is idempotent. It charges the budget for what it grants.
RetryDecision decide_retry(const RetryCase& call, RetryBudget& budget, Random& random, TimePoint now);

}  // namespace roost
