#include "io/tcp_stream.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <boost/container/static_vector.hpp>
#include <csignal>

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
  TcpStream(TcpSocket socket, Endpoint remote, const SocketOptions& options)
      : socket_(std::move(socket)), remote_(std::move(remote)) {
    error_code ignored;  // A socket that is already broken says so at its first read.
    socket_.non_blocking(true, ignored);
    socket_.set_option(Tcp::no_delay(options.no_delay), ignored);
    socket_.set_option(TcpSocket::keep_alive(options.keep_alive), ignored);
    set_option(socket_.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, kMostUnsentInKernel);
    close_on_exec(socket_.native_handle());
  }

  Transfer read_some(std::span<char> room) override {
    error_code error;
    const std::size_t bytes = socket_.read_some(asio::buffer(room.data(), room.size()), error);
    return outcome(bytes, error);
  }

  Transfer write_some(std::span<const std::string_view> parts) override {
    boost::container::static_vector<asio::const_buffer, kMostParts> buffers;
    for (const std::string_view part : parts) buffers.emplace_back(part.data(), part.size());
    error_code error;
    const std::size_t bytes =
        buffers.size() == 1 ? socket_.write_some(buffers.front(), error) : socket_.write_some(buffers, error);
    return outcome(bytes, error);
  }

  Transfer write_file(const Attachment::Part& region) override {
    const ssize_t sent = send_file_quietly(socket_.native_handle(), region);
    if (sent > 0) return {static_cast<std::size_t>(sent), {}, false};
    return sent == 0 ? Transfer{0, {}, true}
                     : outcome(0, error_code(errno, boost::system::system_category()));
  }

  void wait_readable(std::shared_ptr<Waiter> waiter) override {
    socket_.async_wait(TcpSocket::wait_read,
                       [waiter = std::move(waiter)](error_code) { waiter->on_readable(); });
  }

  void wait_writable(std::shared_ptr<Waiter> waiter) override {
    socket_.async_wait(TcpSocket::wait_write,
                       [waiter = std::move(waiter)](error_code) { waiter->on_writable(); });
  }

  void finish_writing() override {
    error_code ignored;
    socket_.shutdown(TcpSocket::shutdown_send, ignored);
  }

  Duration input_age() override {
    constexpr std::chrono::milliseconds kLongestKernelTick{10};
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size);
    return clamp_wait(std::chrono::milliseconds(info.tcpi_last_data_recv) - kLongestKernelTick);
  }

  void watch_for_death(Duration after, Duration timeout) override {
    constexpr Duration kLongestProbeInterval = std::chrono::hours(9);
    const auto whole = [&](Duration time, Duration unit) {
      return static_cast<std::size_t>((std::min(time, kLongestProbeInterval) + unit - Duration(1)) / unit);
    };
    const int descriptor = socket_.native_handle();
    set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, whole(after, std::chrono::seconds(1)));
    set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, whole(timeout / 3, std::chrono::seconds(1)));
    set_option(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT,
               whole(after + timeout, std::chrono::milliseconds(1)));
  }

  void close() override {
    error_code ignored;
    socket_.close(ignored);
  }

  const Endpoint& remote() const override { return remote_; }

 private:
  static Transfer outcome(std::size_t bytes, const error_code& error) {
    if (!error || error == asio::error::would_block || error == asio::error::interrupted) {
      return {bytes, {}, false};
    }
    if (error == asio::error::eof) return {0, {}, true};
    return {0, error.message(), false};
  }

  TcpSocket socket_;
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
