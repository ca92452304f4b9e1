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
  while (Timer* timer = earliest()) timer->cancel();
}

void TimerQueue::add(Timer& timer) {
  while (!in_order_.empty() && in_order_.back().due_ > timer.due_) {
    Timer& overtaken = in_order_.back();
    in_order_.pop_back();
    overtaken.overtaken_ = true;
    overtaken_.insert(overtaken);
  }
  in_order_.push_back(timer);
  // Cancelling never moves the wake-up, so a busy loop sets the system's timer about once per timeout.
  if (timer.due_ < wake_) wake_at_(wake_ = timer.due_);
}

void TimerQueue::remove(Timer& timer) {
  if (std::exchange(timer.overtaken_, false)) {
    overtaken_.erase(overtaken_.iterator_to(timer));
  } else {
    in_order_.erase(in_order_.iterator_to(timer));
  }
}

Timer* TimerQueue::earliest() {
  Timer* listed = in_order_.empty() ? nullptr : &in_order_.front();
  if (overtaken_.empty() || (listed != nullptr && listed->due_ < overtaken_.begin()->due_)) return listed;
  return &*overtaken_.begin();
}

void TimerQueue::expire(TimePoint now) {
  wake_ = TimePoint::min();
  const auto rearm = [this] {
    const Timer* next = earliest();
    wake_ = next != nullptr ? next->due_ : TimePoint::max();
    if (next != nullptr) wake_at_(wake_);
  };
  try {
    for (Timer* timer = earliest(); timer != nullptr && timer->due_ <= now; timer = earliest()) {
      timer->cancel();
      const auto on_expiry = timer->on_expiry_;  // A copy, since the call may destroy the timer.
      on_expiry();
    }
  } catch (...) {
    rearm();
    throw;
  }
  rearm();
}

}  // namespace roost
