#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "roost/base/endpoint.h"
#include "wire/frame_decoder.h"

namespace roost::test {

// A blocking loopback socket, for playing a peer byte by byte. A wait that outlasts the test's patience
// throws.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Socket() { close(); }

  // Holds a port without listening. Connections to it are refused until a server binds it too, and the
  // kernel gives it to nobody else meanwhile.
  static Socket reserve(const std::string& ip = "127.0.0.1", std::uint16_t port = 0);
  static Socket listen(int backlog = 64, const std::string& ip = "127.0.0.1", std::uint16_t port = 0);
  // Not valid if it is refused.
  static Socket connect(const Endpoint& address);
  Socket accept() const;

  bool valid() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  Endpoint local() const;
  std::string address() const { return local().to_string(); }

  // False if the peer has gone.
  bool send(std::string_view bytes) const;
  bool readable(std::chrono::milliseconds within) const;
  // Empty once the peer has gone.
  std::string receive(std::size_t most = std::size_t{64} << 10) const;
  // All that comes until the peer has gone.
  std::string receive_all() const;
  void close();

 private:
  explicit Socket(int descriptor);

  int descriptor_ = -1;
};

// How many of this process's sockets a program that it started would get.
std::ptrdiff_t inheritable_sockets();

std::string frame_bytes(const wire::Frame& frame);
std::string hello_bytes(bool answer, std::uint32_t features = 0);
std::string request_bytes(wire::CallId id, std::string_view method, std::string_view message,
                          Duration timeout = std::chrono::seconds(30));
std::string reply_bytes(wire::CallId id, std::string_view message);
std::string failure_bytes(wire::CallId id, const Error& error);

// A socket that speaks the native protocol under a test's control.
class FramePeer {
 public:
  // Each does its side of the handshake.
  static FramePeer dial(const Endpoint& server, std::uint32_t features = 0);
  static FramePeer accept(const Socket& listener, std::uint32_t features = 0);

  // Valid until the next one. Empty once the peer has gone.
  std::optional<wire::Frame> next();
  // Throws unless the next frame has this type.
  wire::Frame expect(wire::FrameType type);

  Socket socket;

 private:
  FramePeer(Socket connected, std::uint32_t features);

  wire::FrameDecoder decoder_;
};

}  // namespace roost::test
