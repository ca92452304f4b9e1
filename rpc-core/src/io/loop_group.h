#pragma once

#include <memory>
#include <vector>

#include "io/event_loop.h"

namespace roost {

// The event loops of a runtime. Thread-safe.
class LoopGroup {
 public:
  LoopGroup(std::size_t count, const Log& log, Duration poll_window);
  // One loop, for the test kit.
  LoopGroup(const Log& log, std::shared_ptr<ManualClock> clock, std::uint64_t seed);

  std::size_t size() const { return loops_.size(); }
  EventLoop& operator[](std::size_t index) const { return *loops_[index]; }

  // The loop whose thread this is, or null on a thread outside this group.
  EventLoop* local() const {
    EventLoop* loop = EventLoop::current();
    return loop != nullptr && loop->index() < size() && loops_[loop->index()].get() == loop ? loop : nullptr;
  }

  // The local loop, or else always the same loop for the same thread, which keeps its calls in order.
  EventLoop& for_this_thread() const {
    EventLoop* loop = local();
    return loop != nullptr ? *loop : for_outside_thread();
  }

  // True in a child process that has been forked since. It has none of the threads, and must leave all alone.
  bool inherited() const;

  void stop();

 private:
  EventLoop& for_outside_thread() const;

  std::vector<std::unique_ptr<EventLoop>> loops_;
  unsigned forks_at_start_;
};

// Fails on an event loop's thread, where waiting for `what` would stall or deadlock the loop.
Status check_may_block(std::string_view what);

}  // namespace roost
