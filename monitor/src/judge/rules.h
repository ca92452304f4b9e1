#pragma once

#include <algorithm>

#include "roost/base/time.h"

namespace roost::monitor {

// What counts as unstable, and as stable again.
struct Rules {
  // Each stretch of this length without a heartbeat is one idle event.
  Duration idle = std::chrono::seconds(10);
  // This many of them within the window evict a server.
  std::size_t idle_events = 3;
  Duration window = std::chrono::minutes(5);
  // The first clean spell. It doubles with each repeat.
  Duration readmit_after = std::chrono::seconds(30);
  // Verdicts are only recorded.
  bool dry_run = false;

  Duration heartbeat_period() const { return idle / 5; }
  // A gap this long means that a heartbeat has been missed.
  Duration overdue() const { return 2 * heartbeat_period(); }
  Duration hold_back() const { return 3 * idle; }
  Duration probe_period() const { return idle / 2; }
  Duration longest_spell() const { return std::max<Duration>(readmit_after, std::chrono::minutes(5)); }

  // Fails if no server could ever be evicted.
  Status check() const {
    if (idle_events <= 1 || window / static_cast<Duration::rep>(idle_events - 1) > idle) return {};
    return invalid_argument(fmt::format("{} idle events of {} do not fit in a window of {}", idle_events,
                                        format_duration(idle), format_duration(window)));
  }
};

}  // namespace roost::monitor
