#include "support/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include <array>
#include <system_error>

#include "support/eventually.h"

namespace roost::test {
namespace {

constexpr std::uint32_t kLargestMessage = 64U << 20;

void check(bool ok, const char* what) {
  if (!ok) throw std::system_error(errno, std::system_category(), what);
}

// A socket that has a timeout is not restarted after a signal, such as a fuzzer's alarm.
auto uninterrupted(auto call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

struct Address {
  explicit Address(const Endpoint& endpoint = {"0.0.0.0", 0}) {
    raw.sin_family = AF_INET;
    raw.sin_port = htons(endpoint.port());
    check(inet_pton(AF_INET, endpoint.host().c_str(), &raw.sin_addr) == 1, "inet_pton");
  }
  sockaddr* get() { return static_cast<sockaddr*>(static_cast<void*>(&raw)); }

  sockaddr_in raw{};
  socklen_t size = sizeof raw;
};

std::string parcel_bytes(wire::FrameType type, wire::CallId id, const wire::Head& head,
                         std::string_view message) {
  return frame_bytes({type, 0, id, fmt::format("{}{}{}", head.fields(), head.method(), message)});
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor) {
  check(valid(), "socket");
  const timeval patience{kPatience.count(), 0};
  const int on = 1;
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Socket Socket::reserve(const std::string& ip, std::uint16_t port) {
  Socket socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  Address address({ip, port});
  check(bind(socket.descriptor_, address.get(), address.size) == 0, "bind");
  return socket;
}

Socket Socket::listen(int backlog, const std::string& ip, std::uint16_t port) {
  Socket socket = reserve(ip, port);
  check(::listen(socket.descriptor_, backlog) == 0, "listen");
  return socket;
}

Socket Socket::connect(const Endpoint& address) {
  Socket socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  Address target(address);
  if (::connect(socket.descriptor_, target.get(), target.size) != 0) socket.close();
  return socket;
}

Socket Socket::accept() const {
  return Socket(uninterrupted([this] { return accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC); }));
}

Endpoint Socket::local() const {
  Address address;
  check(getsockname(descriptor_, address.get(), &address.size) == 0, "getsockname");
  std::array<char, INET_ADDRSTRLEN> text{};
  return {inet_ntop(AF_INET, &address.raw.sin_addr, text.data(), text.size()), ntohs(address.raw.sin_port)};
}

bool Socket::send(std::string_view bytes) const {
  return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool Socket::readable(std::chrono::milliseconds within) const {
  pollfd watched{descriptor_, POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(within.count())) == 1;
}

std::string Socket::receive(std::size_t most) const {
  std::string bytes(most, '\0');
  const ssize_t count = uninterrupted([&] { return recv(descriptor_, bytes.data(), most, 0); });
  check(count >= 0 || errno != EAGAIN, "nothing arrived");
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::string Socket::receive_all() const {
  std::string all;
  for (std::string part = receive(); !part.empty(); part = receive()) all += part;
  return all;
}

void Socket::close() {
  if (valid()) ::close(std::exchange(descriptor_, -1));
}

std::ptrdiff_t inheritable_sockets() {
  return std::count_if(std::filesystem::directory_iterator("/proc/self/fd"), {}, [](const auto& entry) {
    return entry.is_socket() && (fcntl(std::stoi(entry.path().filename()), F_GETFD) & FD_CLOEXEC) == 0;
  });
}

std::string frame_bytes(const wire::Frame& frame) {
  WriteQueue queue;
  wire::write_frame(queue, frame);
  std::array<std::string_view, 1> view;
  return std::string(queue.peek(view).front());
}

std::string hello_bytes(bool answer, std::uint32_t features) {
  return frame_bytes({wire::FrameType::hello, answer ? wire::flag::kAnswer : std::uint8_t{0}, 0,
                      wire::hello_body({features, kLargestMessage})});
}

std::string request_bytes(wire::CallId id, std::string_view method, std::string_view message,
                          Duration timeout) {
  return parcel_bytes(wire::FrameType::request, id, wire::Head::request(timeout, {}, method), message);
}

std::string reply_bytes(wire::CallId id, std::string_view message) {
  return parcel_bytes(wire::FrameType::response, id, wire::Head::response(), message);
}

std::string failure_bytes(wire::CallId id, const Error& error) {
  return parcel_bytes(wire::FrameType::response, id,
                      wire::Head::response(error.code(), error.execution(), error.cause()), error.message());
}

FramePeer::FramePeer(Socket connected, std::uint32_t features) : socket(std::move(connected)) {
  decoder_.allow(features, kLargestMessage);
}

FramePeer FramePeer::dial(const Endpoint& server, std::uint32_t features) {
  FramePeer peer(Socket::connect(server), features);
  peer.socket.send(hello_bytes(false, features));
  peer.expect(wire::FrameType::hello);
  return peer;
}

FramePeer FramePeer::accept(const Socket& listener, std::uint32_t features) {
  FramePeer peer(listener.accept(), features);
  peer.expect(wire::FrameType::hello);
  peer.socket.send(hello_bytes(true, features));
  return peer;
}

std::optional<wire::Frame> FramePeer::next() {
  for (;;) {
    if (const wire::Frame* frame = decoder_.next()) return *frame;
    if (!decoder_.violation().empty()) throw std::runtime_error(decoder_.violation());
    const std::span<char> room = decoder_.prepare();
    const std::string bytes = socket.receive(room.size());
    if (bytes.empty()) return std::nullopt;
    decoder_.commit(bytes.copy(room.data(), room.size()));
  }
}

wire::Frame FramePeer::expect(wire::FrameType type) {
  const auto frame = next();
  if (frame && frame->type == type) return *frame;
  throw std::runtime_error(
      fmt::format("expected {}, got {}", to_string(type), frame ? to_string(frame->type) : "the end"));
}

}  // namespace roost::test
