#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

#include "roost/base/time.h"

namespace roost {

// The time of a loop under test. It stands still until nothing can happen without it: the loop is idle, and
// each thread that could give it work is waiting for it. Then it jumps to the next timer. Thread-safe.
class ManualClock {
 public:
  TimePoint now() const { return now_; }
  void jump_to(TimePoint time) { now_ = std::max(time, now()); }

  // Threads that wait for the loop, and those of its workers that have a job, whether they wait or not.
  void count_waiting(int change) { waiting_ += change; }
  void count_working(int change) { working_ += change; }
  bool anyone_waiting() const { return waiting_ > 0; }
  bool everyone_waiting() const { return waiting_ > working_; }

  // Other threads' tasks run only while the loop is idle, so that their order does not depend on luck.
  void queue(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  // Empty if there is none.
  std::function<void()> take_task() {
    const std::scoped_lock lock(mutex_);
    if (tasks_.empty()) return nullptr;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

 private:
  std::atomic<TimePoint> now_ = Clock::now();
  std::atomic<int> waiting_ = 0;
  std::atomic<int> working_ = 0;
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
};

}  // namespace roost
