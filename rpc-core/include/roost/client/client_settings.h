#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "roost/routing/routing.h"

namespace roost {

class ClientInterceptor;

struct ClientSettings {
  enum class Protocol { roost, grpc };

  // What it speaks to a provider that has both, and to a bare address.
  Protocol protocol = Protocol::roost;
  // For a call with no timeout of its own. It covers finding a provider, connecting and every attempt.
  // A stream has this long to open, and then no limit.
  Duration call_timeout = std::chrono::seconds(3);
  Routing routing{};  // For clients that are given none of their own.
  Avoidance avoidance{};
  // How many more providers are asked after one refuses a call without running it, or loses an idempotent
  // one. Moving on from a provider that is down or draining does not count.
  std::size_t retries = 2;
  // Such retries of one client on one loop are at most this part of its calls, and ten more a second.
  std::size_t retry_budget_percent = 10;
  // For each client on each loop, not counting streams. At either cap a call waits, within its deadline.
  std::size_t max_calls_in_flight = 2048;
  std::size_t max_bytes_in_flight = std::size_t{64} << 20;
  // Each loop opens this many connections to a provider, and takes them in turn. A connection stays on one
  // of the server's loops, so more of them let a single busy caller use more of a server's cores.
  std::size_t connections_per_provider = 1;
  // The wait before dialling again doubles from the first to the longest.
  Duration redial_first = std::chrono::milliseconds(20);
  Duration redial_longest = std::chrono::seconds(1);
  // A connection is closed after this long without a call.
  Duration unused_timeout = std::chrono::seconds(120);

  // The first is the outermost. Heartbeats do not pass through them.
  std::vector<std::shared_ptr<ClientInterceptor>> interceptors{};
};

}  // namespace roost
