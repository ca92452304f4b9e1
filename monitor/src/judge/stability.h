#pragma once

#include <optional>

#include "judge/idle_window.h"

namespace roost::monitor {

// The verdict on one server instance, from the times of its heartbeats alone.
class Stability {
 public:
  enum class Change { none, idle, evicted, readmitted };

  // For an instance that is first heard at `now`. The rules must outlive it.
  Stability(const Rules& rules, TimePoint now) : rules_(&rules), quiet_since_(now) {}

  // Counts the idle events up to `now`, and returns the gravest change. Call it before each `heard`, too.
  Change advance(TimePoint now);
  // Only a heartbeat can end an eviction.
  Change heard(TimePoint now);
  // Takes over an eviction that an earlier monitor recorded.
  void resume_eviction(Duration clean_spell);

  bool evicted() const { return evicted_; }
  const std::vector<TimePoint>& idle_events() const { return window_.events(); }
  // How long heartbeats must be regular to end the latest eviction.
  Duration clean_spell() const { return clean_spell_; }

 private:
  void evict();

  const Rules* rules_;
  IdleWindow window_;
  TimePoint quiet_since_;                 // The last heartbeat or idle event.
  std::optional<TimePoint> clean_since_;  // The first heartbeat since the last idle event or return.
  Duration clean_spell_{};                // Zero if there is no earlier eviction to hold against it.
  bool evicted_ = false;
};

}  // namespace roost::monitor
