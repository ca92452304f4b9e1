#pragma once

#include "roost/base/time.h"

namespace roost {

// Decides whether a loop that has run out of work polls for more instead of sleeping. Waking a sleeping
// thread takes about as long as a whole call on loopback, but polling pays only while work keeps arriving
// within the window, so sparse traffic and an idle process never poll.
class PollPolicy {
 public:
  explicit PollPolicy(Duration window) : window_(window) {}

  // Input arrived at `arrived`, and had been dealt with by `done`.
  void worked(TimePoint arrived, TimePoint done) {
    short_waits_ = arrived - idle_since_ < window_ ? std::min(short_waits_ + 1, kShortWaitsNeeded) : 0;
    idle_since_ = done;
  }

  bool should_poll(TimePoint now) const {
    return short_waits_ == kShortWaitsNeeded && now - idle_since_ < window_;
  }

 private:
  static constexpr int kShortWaitsNeeded = 4;

  Duration window_;
  TimePoint idle_since_;
  int short_waits_ = 0;
};

}  // namespace roost
