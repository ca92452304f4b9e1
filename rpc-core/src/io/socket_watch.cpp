#include "io/socket_watch.h"

#include "io/pool_allocator.h"

namespace roost {

SocketWatch::SocketWatch(asio::io_context& context) : set_(context, epoll_create1(EPOLL_CLOEXEC)) {}

bool SocketWatch::update(Entry& entry) {
  epoll_event wanted{wanted_by(entry), {&entry}};
  const int change = wanted.events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  if (epoll_ctl(set_.native_handle(), entry.watched == 0 ? EPOLL_CTL_ADD : change, entry.descriptor,
                &wanted) != 0) {
    return false;
  }
  entry.watched = wanted.events;
  await();
  return true;
}

// Closing alone would leave it in the set while a forked child has the descriptor.
void SocketWatch::forget(Entry& entry) {
  if (std::exchange(entry.watched, 0) != 0) {
    epoll_ctl(set_.native_handle(), EPOLL_CTL_DEL, entry.descriptor, nullptr);
  }
  for (epoll_event& event : unserved_) {
    if (event.data.ptr == &entry) event.data.ptr = nullptr;
  }
}

void SocketWatch::await() {
  if (std::exchange(awaiting_, true)) return;
  set_.async_wait(asio::posix::descriptor_base::wait_read,
                  pooled([this](boost::system::error_code /*error*/) {
                    std::exception_ptr failure;
                    try {
                      serve();
                    } catch (...) {
                      failure = std::current_exception();
                    }
                    unserved_ = {};
                    awaiting_ = false;
                    await();
                    if (failure) std::rethrow_exception(failure);
                  }));
}

// A socket stays watched after its waiter has been called, since that usually waits again at once.
void SocketWatch::serve() {
  const int ready = epoll_wait(set_.native_handle(), events_.data(), static_cast<int>(events_.size()), 0);
  for (unserved_ = std::span(events_).first(static_cast<std::size_t>(std::max(ready, 0))); !unserved_.empty();
       unserved_ = unserved_.subspan(1)) {
    const epoll_event& event = unserved_.front();
    const auto entry = [&event] {
      return static_cast<Entry*>(event.data.ptr);
    };  // Null once a waiter has closed it.
    if (entry() == nullptr) continue;
    const std::uint32_t happened =
        (event.events & (EPOLLERR | EPOLLHUP)) != 0 ? entry()->watched : event.events;
    if ((happened & ~wanted_by(*entry())) != 0) update(*entry());
    if ((happened & EPOLLOUT) != 0 && entry()->writer) std::exchange(entry()->writer, nullptr)->on_writable();
    if ((happened & EPOLLIN) != 0 && entry() != nullptr && entry()->reader) {
      std::exchange(entry()->reader, nullptr)->on_readable();
    }
  }
}

}  // namespace roost
