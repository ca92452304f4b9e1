#pragma once

#include <mutex>

#include "judge/facts.h"
#include "roost/call/context.h"

namespace roost::monitor {

// Carries what the RPC loops hear to the session's loop, in batches, so that a heartbeat wakes only one
// thread.
class Inbox {
 public:
  struct Letter {
    std::shared_ptr<Remote> connection;
    std::optional<Beat> beat;  // Without one, the connection has closed.
  };

  // False if it is too full for a heartbeat.
  bool put(Letter letter) {
    const std::scoped_lock lock(mutex_);
    if (letter.beat && letters_.size() >= kMostLetters) return false;
    letters_.push_back(std::move(letter));
    return true;
  }

  std::vector<Letter> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(letters_, {});
  }

 private:
  static constexpr std::size_t kMostLetters = 100'000;

  std::mutex mutex_;
  std::vector<Letter> letters_;
};

}  // namespace roost::monitor
