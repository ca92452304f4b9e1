#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "roost/base/time.h"

namespace roost {

// Keeps each kind of log line to a rate, so that a flood of one hides no other.
class LogLimiter {
 public:
  explicit LogLimiter(std::size_t per_second) : per_second_(static_cast<double>(per_second)) {}

  // Empty if the line must be dropped, and otherwise how many of its kind have been since the last.
  std::optional<std::uint64_t> admit(const void* kind, TimePoint now) {
    const double burst = 10 * per_second_;
    Account& account = accounts_.try_emplace(kind, Account{burst, now}).first->second;
    const std::chrono::duration<double> passed = now - std::exchange(account.counted_at, now);
    account.allowance = std::min(burst, account.allowance + passed.count() * per_second_);
    if (account.allowance >= 1) {
      account.allowance -= 1;
      return std::exchange(account.dropped, 0);
    }
    ++account.dropped;
    ++dropped_;
    return std::nullopt;
  }

  std::uint64_t dropped() const { return dropped_; }

 private:
  struct Account {
    double allowance;
    TimePoint counted_at;
    std::uint64_t dropped = 0;
  };

  double per_second_;
  std::unordered_map<const void*, Account> accounts_;
  std::uint64_t dropped_ = 0;
};

}  // namespace roost
