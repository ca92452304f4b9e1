#include "io/tcp_stream.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/container/static_vector.hpp>
#include <csignal>

#include "io/event_loop.h"

namespace roost {
namespace {

using boost::system::error_code;

// What the kernel has taken can no longer be passed by a small call or a ping.
constexpr std::size_t kMostUnsentInKernel = std::size_t{256} << 10;

void set_option(int descriptor, int level, int name, std::size_t value) {
  const auto narrow = static_cast<int>(value);
  setsockopt(descriptor, level, name, &narrow, sizeof narrow);
}

// sendfile has no MSG_NOSIGNAL, so the signal is held back for the call, and taken if the call raised it.
ssize_t send_file_quietly(int socket, const Attachment::Part& region) {
  sigset_t broken_pipe{};
  sigset_t before{};
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  auto offset = static_cast<off_t>(region.file_offset);
  const ssize_t sent = sendfile(socket, region.file, &offset, region.size);
  const int failure = errno;
  const timespec no_wait{};
  if (sent != static_cast<ssize_t>(region.size)) sigtimedwait(&broken_pipe, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = failure;
  return sent;
}

class TcpStream final : public ByteStream {
 public:
  TcpStream(TcpSocket socket, Endpoint remote, const SocketOptions& options) : remote_(std::move(remote)) {
    error_code ignored;  // A socket that is already broken says so at its first read.
    socket.non_blocking(true, ignored);
    socket.set_option(Tcp::no_delay(options.no_delay), ignored);
    socket.set_option(TcpSocket::keep_alive(options.keep_alive), ignored);
    socket_.descriptor = socket.release(ignored);
    set_option(socket_.descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, kMostUnsentInKernel);
    close_on_exec(socket_.descriptor);
  }
  TcpStream(const TcpStream&) = delete;
  TcpStream& operator=(const TcpStream&) = delete;
  ~TcpStream() override { close(); }

  Transfer read_some(std::span<char> room) override {
    if (!failure_.empty()) return {0, failure_};
    return room.empty() ? Transfer() : outcome(recv(socket_.descriptor, room.data(), room.size(), 0));
  }

  Transfer write_some(std::span<const std::string_view> parts) override {
    if (!failure_.empty()) return {0, failure_};
    if (parts.size() == 1) {
      return outcome(send(socket_.descriptor, parts[0].data(), parts[0].size(), MSG_NOSIGNAL));
    }
    boost::container::static_vector<iovec, kMostParts> pieces;
    for (const std::string_view part : parts) pieces.push_back({const_cast<char*>(part.data()), part.size()});
    msghdr message{};
    message.msg_iov = pieces.data();
    message.msg_iovlen = pieces.size();
    return outcome(sendmsg(socket_.descriptor, &message, MSG_NOSIGNAL));
  }

  Transfer write_file(const Attachment::Part& region) override {
    return outcome(send_file_quietly(socket_.descriptor, region));
  }

  void wait_readable(std::shared_ptr<Waiter> waiter) override {
    socket_.reader = std::move(waiter);
    watch();
  }

  void wait_writable(std::shared_ptr<Waiter> waiter) override {
    socket_.writer = std::move(waiter);
    watch();
  }

  void finish_writing() override { shutdown(socket_.descriptor, SHUT_WR); }

  Duration input_age() override {
    constexpr std::chrono::milliseconds kLongestKernelTick{10};
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket_.descriptor, IPPROTO_TCP, TCP_INFO, &info, &size);
    return clamp_wait(std::chrono::milliseconds(info.tcpi_last_data_recv) - kLongestKernelTick);
  }

  void watch_for_death(Duration after, Duration timeout) override {
    constexpr Duration kLongestProbeInterval = std::chrono::hours(9);
    const auto whole = [&](Duration time, Duration unit) {
      return static_cast<std::size_t>((std::min(time, kLongestProbeInterval) + unit - Duration(1)) / unit);
    };
    const int descriptor = socket_.descriptor;
    set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, whole(after, std::chrono::seconds(1)));
    set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, whole(timeout / 3, std::chrono::seconds(1)));
    set_option(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT,
               whole(after + timeout, std::chrono::milliseconds(1)));
  }

  void close() override {
    if (socket_.descriptor < 0) return;
    if (loop_ != nullptr) loop_->sockets().forget(socket_);
    ::close(std::exchange(socket_.descriptor, -1));
    // Later, since a waiter may be the owner of this.
    if (socket_.reader || socket_.writer) {
      loop_->defer([reader = std::move(socket_.reader), writer = std::move(socket_.writer)] {});
    }
  }

  const Endpoint& remote() const override { return remote_; }

 private:
  static Transfer outcome(ssize_t count) {
    if (count >= 0) return {static_cast<std::size_t>(count), {}, count == 0};
    return errno == EAGAIN || errno == EINTR ? Transfer()
                                             : Transfer{0, std::system_category().message(errno)};
  }

  // If it cannot, its waiters learn why from their next read or write.
  void watch() {
    loop_ = EventLoop::current();
    if (loop_->sockets().watch(socket_)) return;
    failure_ = std::system_category().message(errno);
    loop_->defer([reader = std::move(socket_.reader), writer = std::move(socket_.writer)] {
      if (writer) writer->on_writable();
      if (reader) reader->on_readable();
    });
  }

  SocketWatch::Entry socket_;
  EventLoop* loop_ = nullptr;  // Once it has waited.
  std::string failure_;
  Endpoint remote_;
};

}  // namespace

std::unique_ptr<ByteStream> make_tcp_stream(TcpSocket socket, Endpoint remote, const SocketOptions& options) {
  return std::make_unique<TcpStream>(std::move(socket), std::move(remote), options);
}

void set_buffer_sizes(int descriptor, const SocketOptions& options) {
  if (options.send_buffer != 0) set_option(descriptor, SOL_SOCKET, SO_SNDBUF, options.send_buffer);
  if (options.receive_buffer != 0) set_option(descriptor, SOL_SOCKET, SO_RCVBUF, options.receive_buffer);
}

Endpoint to_endpoint(const Tcp::endpoint& endpoint) {
  asio::ip::address address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  }
  return {address.to_string(), endpoint.port()};
}

void close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

}  // namespace roost
