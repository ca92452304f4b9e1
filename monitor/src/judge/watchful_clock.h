#pragma once

#include <algorithm>

#include "roost/base/time.h"

namespace roost::monitor {

// Time as the monitor has witnessed it. While the monitor is itself paused it hears nobody, so a gap
// between two readings counts for no more than `longest_step`.
class WatchfulClock {
 public:
  WatchfulClock(TimePoint now, Duration longest_step)
      : longest_step_(longest_step), read_at_(now), witnessed_(now) {}

  TimePoint read(TimePoint now) {
    return witnessed_ += std::min(now - std::exchange(read_at_, now), longest_step_);
  }

  // As `read`, for a stretch that does not count at all.
  TimePoint skip_to(TimePoint now) {
    read_at_ = now;
    return witnessed_;
  }

 private:
  Duration longest_step_;
  TimePoint read_at_;
  TimePoint witnessed_;
};

}  // namespace roost::monitor
