#include "judge/stability.h"

namespace roost::monitor {

Stability::Change Stability::advance(TimePoint now) {
  Change change = Change::none;
  while (now - quiet_since_ >= rules_->idle) {
    quiet_since_ += rules_->idle;
    clean_since_.reset();
    if (evicted_) continue;
    change = Change::idle;
    if (window_.record(quiet_since_, *rules_)) {
      evict();
      change = Change::evicted;
    }
  }
  return change;
}

void Stability::evict() {
  evicted_ = true;
  clean_spell_ = std::clamp(clean_spell_ * 2, rules_->readmit_after, rules_->longest_spell());
}

Stability::Change Stability::heard(TimePoint now) {
  quiet_since_ = now;
  if (!clean_since_) clean_since_ = now;
  const Duration clean = now - *clean_since_;
  if (!evicted_) {
    if (clean >= rules_->window) clean_spell_ = {};
    return Change::none;
  }
  if (clean < clean_spell_) return Change::none;
  evicted_ = false;
  clean_since_ = now;
  window_.clear();
  return Change::readmitted;
}

void Stability::resume_eviction(Duration clean_spell) {
  evicted_ = true;
  clean_spell_ = std::clamp(clean_spell, rules_->readmit_after, rules_->longest_spell());
}

}  // namespace roost::monitor
