#pragma once

#include <vector>

#include "judge/rules.h"

namespace roost::monitor {

// The latest idle events of one server, as far as they lie within the sliding window.
class IdleWindow {
 public:
  // Events come in order. True if this one reaches the threshold.
  bool record(TimePoint event, const Rules& rules) {
    std::erase_if(events_, [&](TimePoint earlier) { return event - earlier >= rules.window; });
    if (events_.size() == rules.idle_events) events_.erase(events_.begin());
    events_.push_back(event);
    return events_.size() == rules.idle_events;
  }

  const std::vector<TimePoint>& events() const { return events_; }
  void clear() { events_.clear(); }

 private:
  std::vector<TimePoint> events_;
};

}  // namespace roost::monitor
