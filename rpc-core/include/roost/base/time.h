#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "roost/base/result.h"

namespace roost {

// All of Roost's timing is monotonic, so stepping the wall clock changes nothing.
using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = Clock::duration;

// Longer waits are cut to this, so that adding one to a time point cannot overflow.
inline constexpr Duration kLongestWait = std::chrono::hours(24 * 365 * 10);

// Whether that much time left stands for no deadline at all.
constexpr bool is_forever(Duration left) { return left > kLongestWait / 2; }

// Converts any duration to one between zero and kLongestWait.
template <class Rep, class Period>
constexpr Duration clamp_wait(std::chrono::duration<Rep, Period> wait) {
  const std::chrono::duration<double> seconds = wait;
  if (seconds >= kLongestWait) return kLongestWait;
  return seconds.count() > 0 ? std::chrono::duration_cast<Duration>(wait) : Duration::zero();
}

// Reads a number and a unit (us, ms, s, m or h), such as "1.5s".
Result<Duration> parse_duration(std::string_view text);

// Writes a duration in its most readable unit, to three decimals.
std::string format_duration(Duration duration);

}  // namespace roost
