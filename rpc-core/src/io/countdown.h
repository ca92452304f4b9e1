#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "roost/base/time.h"

namespace roost {

// Lets a thread wait, for a bounded time, until others have finished. Copies share one count, so a
// straggler can still arrive after the waiter has given up and gone.
class Countdown {
 public:
  explicit Countdown(std::size_t count = 1) : state_(std::make_shared<State>()) { state_->left = count; }

  void arrive() const {
    const std::scoped_lock lock(state_->mutex);
    if (state_->left > 0 && --state_->left == 0) state_->finished.notify_all();
  }

  // False if the time ran out.
  bool wait_for(Duration timeout) const {
    std::unique_lock lock(state_->mutex);
    return state_->finished.wait_for(lock, timeout, [this] { return state_->left == 0; });
  }

  void wait() const { wait_for(kLongestWait); }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable finished;
    std::size_t left = 0;
  };

  std::shared_ptr<State> state_;
};

}  // namespace roost
