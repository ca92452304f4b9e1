#pragma once

#include <optional>
#include <vector>

#include "judge/rules.h"

namespace roost::monitor {

// How steady one server instance is, from the times of its heartbeats alone.
class Stability {
 public:
  // The rules must outlive it.
  Stability(const Rules& rules, TimePoint now) : rules_(&rules), quiet_since_(now), heard_at_(now) {}

  // Counts the idle events up to `now`. True if there is a new one. None is counted during an eviction.
  bool advance(TimePoint now);
  void heard(TimePoint now);
  // The silence so far is not its fault.
  void excuse(TimePoint now);

  // Those within a window of the latest.
  const std::vector<TimePoint>& idle_events() const { return events_; }
  // For one idle period after an event that reached the threshold, so that a verdict which a guard held back
  // lapses.
  bool unstable(TimePoint now) const {
    return events_.size() == rules_->idle_events && now - events_.back() < rules_->idle;
  }
  Duration silence(TimePoint now) const { return now - heard_at_; }

  // What an eviction now would ask for.
  Duration next_spell() const { return within_bounds(2 * spell_); }
  void evict(Duration clean_spell);
  // How much longer its heartbeats must be regular.
  Duration spell_left() const {
    return clean_since_ ? std::max(spell_ - (heard_at_ - *clean_since_), {}) : spell_;
  }
  void readmit();

 private:
  Duration within_bounds(Duration spell) const {
    return std::clamp(spell, rules_->readmit_after, rules_->longest_spell());
  }

  const Rules* rules_;
  std::vector<TimePoint> events_;
  TimePoint quiet_since_;  // The last heartbeat, idle event or excuse.
  TimePoint heard_at_;
  std::optional<TimePoint> clean_since_;  // The first heartbeat since the last long gap, eviction or return.
  Duration spell_{};                      // Zero if there is no earlier eviction to hold against it.
  bool evicted_ = false;
};

}  // namespace roost::monitor
