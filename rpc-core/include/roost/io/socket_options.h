#pragma once

#include <cstddef>

namespace roost {

struct SocketOptions {
  // Turns off Nagle's delay, since Roost batches its writes itself.
  bool no_delay = true;
  // Lets a restarted server take its port at once.
  bool reuse_address = true;
  // TCP's own probes, which Roost's pings make unnecessary unless a middlebox wants them.
  bool keep_alive = false;
  // In bytes; 0 leaves them to the kernel's tuning.
  std::size_t send_buffer = 0;
  std::size_t receive_buffer = 0;
};

}  // namespace roost
