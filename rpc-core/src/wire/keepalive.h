#pragma once

#include <algorithm>

#include "roost/base/time.h"

namespace roost::wire {

// Decides when a silent peer is pinged, and when it is given up.
class Keepalive {
 public:
  enum class Action { wait, ping, give_up };

  Keepalive(Duration ping_after, Duration ping_timeout)
      : ping_after_(ping_after), ping_timeout_(ping_timeout) {}

  // Any sign of life counts, not only the answer to a ping.
  void heard(TimePoint when) {
    if (when <= heard_) return;
    heard_ = when;
    next_check_ = when + ping_after_;
    pinged_ = false;
  }

  // The wait for an answer starts at the ping, so a pause of our own is not held against the peer.
  Action check(TimePoint now) {
    if (now < next_check_) return Action::wait;
    if (pinged_) return Action::give_up;
    pinged_ = true;
    next_check_ = now + ping_timeout_;
    return Action::ping;
  }

  // When to call `check` next. Sooner than `next_check_` after a ping, since an answer may move that back.
  TimePoint wake_at(TimePoint now) const { return std::min(next_check_, now + ping_after_); }

 private:
  Duration ping_after_;
  Duration ping_timeout_;
  TimePoint heard_ = TimePoint::min();
  TimePoint next_check_;
  bool pinged_ = false;
};

}  // namespace roost::wire
