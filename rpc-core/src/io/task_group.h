#pragma once

#include <boost/asio/cancellation_signal.hpp>
#include <functional>
#include <list>

#include "io/event_loop.h"

namespace roost {

// Owns coroutines on one loop: it logs their exceptions, can cancel them, and tells when they are over.
// For the loop's thread only. It must outlive its tasks, unless the loop has stopped.
class TaskGroup {
 public:
  // Valid until its coroutine ends.
  class Task {
   public:
    void cancel() { signal_.emit(asio::cancellation_type::terminal); }

   private:
    friend class TaskGroup;
    asio::cancellation_signal signal_;
  };

  explicit TaskGroup(EventLoop& loop) : loop_(loop) {}

  // The coroutine may run up to its first suspension before this returns.
  Task& spawn(asio::awaitable<void> coroutine);
  void cancel();

  // Calls `done` once, as soon as no task is left. It replaces an earlier one.
  void when_empty(std::function<void()> done);

 private:
  void forget(std::list<Task>::iterator task);

  EventLoop& loop_;
  std::list<Task> tasks_;
  std::function<void()> when_empty_;
};

}  // namespace roost
