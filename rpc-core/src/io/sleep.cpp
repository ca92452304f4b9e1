#include "roost/io/sleep.h"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "io/event_loop.h"

namespace roost {
namespace {

EventLoop& current_loop() {
  if (EventLoop::current() == nullptr) {
    throw Exception(failed_precondition("only a coroutine on an event loop can sleep"));
  }
  return *EventLoop::current();
}

}  // namespace

// The Asio timer is only a way to wait that can be cancelled. It is the loop's own that ends the wait.
asio::awaitable<void> sleep_until(TimePoint time) {
  EventLoop& loop = current_loop();
  asio::steady_timer waiting(loop.context(), TimePoint::max());
  Timer alarm([&waiting] { waiting.cancel(); });
  alarm.start(loop.timers(), time);
  boost::system::error_code woken;
  co_await waiting.async_wait(asio::redirect_error(asio::use_awaitable, woken));
  if (alarm.pending()) throw boost::system::system_error(woken);
}

asio::awaitable<void> sleep_for(Duration length) {
  co_await sleep_until(current_loop().now() + clamp_wait(length));
}

}  // namespace roost
