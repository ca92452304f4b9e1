#pragma once

#include <array>
#include <vector>

#include "roost/call/connection_settings.h"

namespace roost {

// Decides when a connection has been idle for reading, for writing or for both: once for each period.
class IdleTracker {
 public:
  IdleTracker(const ConnectionSettings& settings, TimePoint now)
      : watches_{{{Kind::read_idle, settings.read_idle, now},
                  {Kind::write_idle, settings.write_idle, now},
                  {Kind::all_idle, settings.all_idle, now}}} {}

  void read(TimePoint now) { watches_[0].since = watches_[2].since = now; }
  void wrote(TimePoint now) { watches_[1].since = watches_[2].since = now; }

  std::vector<ConnectionEvent::Kind> take_due(TimePoint now) {
    std::vector<Kind> due;
    for (Watch& watch : watches_) {
      if (watch.due() > now) continue;
      watch.since = now;
      due.push_back(watch.kind);
    }
    return due;
  }

  // The end of time, if no kind is watched.
  TimePoint next_due() const { return std::min({watches_[0].due(), watches_[1].due(), watches_[2].due()}); }

 private:
  using Kind = ConnectionEvent::Kind;

  struct Watch {
    Kind kind;
    Duration period;
    TimePoint since;

    TimePoint due() const { return period == Duration::zero() ? TimePoint::max() : since + period; }
  };

  std::array<Watch, 3> watches_;
};

}  // namespace roost
