#pragma once

#include <cstddef>

#include "roost/base/time.h"

namespace roost {

// For the connections of both clients and servers.
struct ConnectionSettings {
  // For resolving, connecting and the handshake together.
  Duration connect_timeout = std::chrono::milliseconds(1500);
  // A peer is pinged after this much silence, and given up if it then stays silent for `ping_timeout`.
  Duration ping_after = std::chrono::seconds(10);
  Duration ping_timeout = std::chrono::seconds(5);
  // A larger request or reply fails its own call.
  std::size_t max_message_size = std::size_t{16} << 20;
  // With more than this waiting to be sent, a connection is not read until its peer catches up.
  std::size_t max_unsent_bytes = std::size_t{32} << 20;
};

}  // namespace roost
