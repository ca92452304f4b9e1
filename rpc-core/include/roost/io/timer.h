#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <concepts>
#include <functional>

#include "roost/base/time.h"

namespace roost {

class TimerQueue;

// One pending expiry in a TimerQueue, for use on that queue's thread. Starting and cancelling allocate
// nothing, and destroying a timer cancels it. The callback may restart or destroy its own timer.
class Timer {
 public:
  explicit Timer(std::invocable auto on_expiry) : on_expiry_(std::move(on_expiry)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  // Replaces any earlier expiry.
  void start(TimerQueue& queue, TimePoint due);
  void cancel() {
    if (pending()) unlink();
  }
  bool pending() const { return queue_ != nullptr; }

 private:
  friend class TimerQueue;

  void unlink();

  using Unchecked = boost::intrusive::link_mode<boost::intrusive::normal_link>;
  boost::intrusive::list_member_hook<Unchecked> list_hook_;
  boost::intrusive::set_member_hook<Unchecked> set_hook_;
  bool overtaken_ = false;
  TimerQueue* queue_ = nullptr;
  TimePoint due_;
  std::function<void()> on_expiry_;
};

// All deadlines and timers of one loop, in order, so that they need only one timer of the system's.
class TimerQueue {
 public:
  // `wake_at` asks the owner to call `expire` at that time, in place of any earlier request.
  explicit TimerQueue(std::function<void(TimePoint)> wake_at) : wake_at_(std::move(wake_at)) {}
  TimerQueue(const TimerQueue&) = delete;
  TimerQueue& operator=(const TimerQueue&) = delete;
  ~TimerQueue();

  // Runs the timers that are due, earliest first.
  void expire(TimePoint now);
  // The end of time, if there is no timer.
  TimePoint next_due() {
    const Timer* next = earliest();
    return next != nullptr ? next->due_ : TimePoint::max();
  }

 private:
  friend class Timer;

  struct DueEarlier {
    bool operator()(const Timer& left, const Timer& right) const { return left.due_ < right.due_; }
  };
  using ByList = boost::intrusive::member_hook<Timer, decltype(Timer::list_hook_), &Timer::list_hook_>;
  using BySet = boost::intrusive::member_hook<Timer, decltype(Timer::set_hook_), &Timer::set_hook_>;

  void add(Timer& timer);
  void remove(Timer& timer);
  Timer* earliest();

  // Calls with equal timeouts fall due in the order they start, so most timers only ever need the list.
  // One moves to the tree when a timer that is due sooner is started after it.
  boost::intrusive::list<Timer, ByList> in_order_;
  boost::intrusive::multiset<Timer, BySet, boost::intrusive::compare<DueEarlier>> overtaken_;
  TimePoint wake_ = TimePoint::max();
  std::function<void(TimePoint)> wake_at_;
};

}  // namespace roost
