#pragma once

#include <functional>
#include <list>

#include "io/event_loop.h"

namespace roost {

// Coroutines of one loop that wait, in order, for room that any thread may free. Only the first keeps
// looking.
class WaitingLine {
 public:
  bool empty() const { return waiting_.empty(); }

  // Returns once those ahead have gone and `try_pass` has returned true.
  asio::awaitable<void> join(EventLoop& loop, std::function<bool()> try_pass);

 private:
  class Place;

  std::list<asio::steady_timer> waiting_;
};

}  // namespace roost
