#pragma once

#include <cstddef>
#include <functional>

#include "roost/base/time.h"
#include "roost/call/connection_event.h"
#include "roost/io/socket_options.h"

namespace roost {

// For the connections of both clients and servers.
struct ConnectionSettings {
  // For resolving, connecting and the handshake together.
  Duration connect_timeout = std::chrono::milliseconds(1500);
  // A peer is pinged after this much silence, and given up if it then stays silent for `ping_timeout`.
  Duration ping_after = std::chrono::seconds(10);
  Duration ping_timeout = std::chrono::seconds(5);
  // A larger message fails its own call, and so does a larger attachment.
  std::size_t max_message_size = std::size_t{16} << 20;
  // With more replies than this waiting to be sent, a connection is not read until its peer catches up.
  std::size_t max_unsent_bytes = std::size_t{32} << 20;
  // Compresses each message of 1 KiB or more that this side sends, if the peer can read that.
  bool gzip = false;

  // A client holds its calls back for up to `linger`, or until `linger_bytes` have gathered, to write them
  // together.
  Duration linger{};
  std::size_t linger_bytes = std::size_t{64} << 10;

  // Calls at once on one HTTP/2 connection. A caller holds further ones back.
  std::size_t max_streams = 1024;
  // A server closes an HTTP/1.1 connection after this long without a request.
  Duration http_idle_timeout = std::chrono::seconds(120);
  SocketOptions socket;

  // Called on the connection's event loop, so it must not block, and may run on several threads at once.
  std::function<void(const ConnectionEvent&)> listener;
  // It is told of each stretch this long in which no call's frame was read, written, or either. Zero is
  // never.
  Duration read_idle{};
  Duration write_idle{};
  Duration all_idle{};
};

}  // namespace roost
