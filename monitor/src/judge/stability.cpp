#include "judge/stability.h"

namespace roost::monitor {

bool Stability::advance(TimePoint now) {
  if (silence(now) >= rules_->idle) clean_since_.reset();
  if (evicted_) quiet_since_ = now;
  const bool idle = now - quiet_since_ >= rules_->idle;
  while (now - quiet_since_ >= rules_->idle) {
    quiet_since_ += rules_->idle;
    std::erase_if(events_, [this](TimePoint earlier) { return quiet_since_ - earlier >= rules_->window; });
    if (events_.size() == rules_->idle_events) events_.erase(events_.begin());
    events_.push_back(quiet_since_);
  }
  return idle;
}

void Stability::heard(TimePoint now) {
  if (!clean_since_ || silence(now) >= rules_->idle) clean_since_ = now;
  quiet_since_ = heard_at_ = now;
  if (!evicted_ && now - *clean_since_ >= rules_->window) spell_ = {};
}

void Stability::excuse(TimePoint now) { quiet_since_ = now; }

void Stability::evict(Duration clean_spell) {
  evicted_ = true;
  spell_ = within_bounds(clean_spell);
  clean_since_.reset();
  events_.clear();
}

void Stability::readmit() {
  evicted_ = false;
  clean_since_.reset();
}

}  // namespace roost::monitor
