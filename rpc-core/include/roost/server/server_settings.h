#pragma once

#include <string>

#include "roost/base/time.h"

namespace roost {

struct ServerSettings {
  // Port 0 takes any free port.
  std::string listen = "127.0.0.1:0";
  // The "host" or "host:port" that callers dial, where that is not the address that the server listens on.
  std::string advertise{};
  // With a wildcard `listen`, advertise the address on this interface ("eth0") or in this subnet
  // ("10.0.0.0/8").
  std::string advertise_from{};
  std::size_t backlog = 1024;

  // Threads for plain handlers; 0 means four a core, and at least 16. Calls past the queue are refused.
  std::size_t workers = 0;
  std::size_t worker_queue = 4096;

  // How long stopping waits for calls in flight.
  Duration drain_timeout = std::chrono::seconds(25);
};

}  // namespace roost
