#pragma once

#include <sys/epoll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <span>

#include "io/byte_stream.h"
#include "roost/io/asio.h"

namespace roost {

// Tells a loop's streams when they are ready. Asio spends a system call on each wait for a socket, which is a
// tenth of a call when each connection carries one at a time. Here sockets stay in an epoll set, and Asio
// waits once for them all. For the loop's thread.
class SocketWatch {
 public:
  struct Entry {
    int descriptor = -1;
    std::shared_ptr<ByteStream::Waiter> reader{};
    std::shared_ptr<ByteStream::Waiter> writer{};
    std::uint32_t watched = 0;
  };

  explicit SocketWatch(asio::io_context& context);

  // After giving the entry a waiter, which is then called once. False if the system will not watch it.
  bool watch(Entry& entry) { return (wanted_by(entry) & ~entry.watched) == 0 || update(entry); }
  // Before its descriptor is closed.
  void forget(Entry& entry);

 private:
  static std::uint32_t wanted_by(const Entry& entry) {
    return (entry.reader ? EPOLLIN : 0U) | (entry.writer ? EPOLLOUT : 0U);
  }
  bool update(Entry& entry);
  void await();
  void serve();

  asio::posix::basic_stream_descriptor<asio::io_context::executor_type> set_;
  std::array<epoll_event, 128> events_{};
  std::span<epoll_event> unserved_;
  bool awaiting_ = false;
};

}  // namespace roost
