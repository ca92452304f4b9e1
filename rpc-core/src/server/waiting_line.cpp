#include "server/waiting_line.h"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "policy/backoff.h"

namespace roost {

// However its coroutine leaves, the next in line is woken.
class WaitingLine::Place {
 public:
  Place(std::list<asio::steady_timer>& line, EventLoop& loop)
      : line_(line), own_(line.emplace(line.end(), loop.context())) {}
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    const bool was_first = first();
    line_.erase(own_);
    if (was_first && !line_.empty()) line_.front().cancel();
  }

  bool first() const { return own_ == line_.begin(); }
  asio::steady_timer& timer() const { return *own_; }

 private:
  std::list<asio::steady_timer>& line_;
  std::list<asio::steady_timer>::iterator own_;
};

asio::awaitable<void> WaitingLine::join(EventLoop& loop, std::function<bool()> try_pass) {
  using namespace std::chrono_literals;
  const Place place(waiting_, loop);
  Backoff pause(100us, 5ms);
  while (!place.first() || !try_pass()) {
    place.timer().expires_after(place.first() ? pause.next(loop.random()) : kLongestWait);
    boost::system::error_code woken;  // After a real cancellation, the next co_await throws.
    co_await place.timer().async_wait(asio::redirect_error(asio::use_awaitable, woken));
  }
}

}  // namespace roost
