#include "roost/io/timer.h"

namespace roost {

void Timer::start(TimerQueue& queue, TimePoint due) {
  cancel();
  queue_ = &queue;
  due_ = due;
  queue.add(*this);
}

void Timer::unlink() { std::exchange(queue_, nullptr)->remove(*this); }

TimerQueue::~TimerQueue() {
  while (!timers_.empty()) timers_.begin()->cancel();
}

void TimerQueue::add(Timer& timer) {
  const bool fits_at_hint = (hint_ == timers_.end() || timer.due_ < hint_->due_) &&
                            (hint_ == timers_.begin() || std::prev(hint_)->due_ <= timer.due_);
  if (!fits_at_hint) hint_ = timers_.upper_bound(timer);
  timers_.insert_before(hint_, timer);
  // Cancelling never moves the wake-up, so a busy loop sets the system's timer about once per timeout.
  if (timer.due_ < wake_) wake_at_(wake_ = timer.due_);
}

void TimerQueue::remove(Timer& timer) {
  const auto position = timers_.iterator_to(timer);
  const bool was_hint = position == hint_;
  const auto next = timers_.erase(position);
  if (was_hint) hint_ = next;
}

void TimerQueue::expire(TimePoint now) {
  wake_ = TimePoint::min();
  const auto rearm = [this] {
    wake_ = timers_.empty() ? TimePoint::max() : timers_.begin()->due_;
    if (!timers_.empty()) wake_at_(wake_);
  };
  try {
    while (!timers_.empty() && timers_.begin()->due_ <= now) {
      Timer& timer = *timers_.begin();
      timer.cancel();
      const auto on_expiry = timer.on_expiry_;  // A copy, since the call may destroy the timer.
      on_expiry();
    }
  } catch (...) {
    rearm();
    throw;
  }
  rearm();
}

}  // namespace roost
