#include "io/tcp_stream.h"

#include <fcntl.h>

#include <boost/container/static_vector.hpp>

namespace roost {
namespace {

using boost::system::error_code;

class TcpStream final : public ByteStream {
 public:
  TcpStream(TcpSocket socket, Endpoint remote) : socket_(std::move(socket)), remote_(std::move(remote)) {
    error_code ignored;  // A socket that is already broken says so at its first read.
    socket_.non_blocking(true, ignored);
    socket_.set_option(Tcp::no_delay(true), ignored);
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

  void wait_readable(std::shared_ptr<Waiter> waiter) override {
    socket_.async_wait(TcpSocket::wait_read,
                       [waiter = std::move(waiter)](error_code) { waiter->on_readable(); });
  }

  void wait_writable(std::shared_ptr<Waiter> waiter) override {
    socket_.async_wait(TcpSocket::wait_write,
                       [waiter = std::move(waiter)](error_code) { waiter->on_writable(); });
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
    return {0, std::error_code(error.value(), std::system_category()), false};
  }

  TcpSocket socket_;
  Endpoint remote_;
};

}  // namespace

std::unique_ptr<ByteStream> make_tcp_stream(TcpSocket socket, Endpoint remote) {
  return std::make_unique<TcpStream>(std::move(socket), std::move(remote));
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
