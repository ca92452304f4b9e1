#pragma once

#include <functional>
#include <span>
#include <string>

#include "roost/base/time.h"
#include "roost/discovery/provider.h"

namespace roost {

// How a client chooses a provider for each call.
struct Routing {
  enum class Balancer {
    best_of_two,  // The less loaded of two, where recent faults count as load.
    random,
    round_robin,
    consistent_hash,  // By the call's key.
  };
  // Returns the index of one of `providers`, which are never none. It runs on the event loops, and must not
  // block.
  using Selector =
      std::function<std::size_t(std::span<const Provider* const> providers, std::string_view key)>;

  Balancer balancer = Balancer::best_of_two;
  // If set, it chooses in the balancer's place.
  Selector selector{};
  // Only providers whose tags match all of it, as in "version=2.*,track!=canary".
  std::string filter{};
  // A new server's weight grows from a tenth to the whole in this time.
  Duration warm_up = std::chrono::seconds(30);
  // Calls stay in the process's zone, as far as that has the providers for them.
  bool prefer_zone = true;
};

// When a client passes over a provider that is listed. It never avoids more than half of them.
struct Avoidance {
  // After this many faults in a row, or faults in half of 20 calls. 0 avoids nobody, for any reason.
  std::size_t after_faults = 5;
  // Or if it is this many times slower than its peers at a method, and by 1 ms. 0 is never.
  std::size_t slower_by = 3;
  // The time doubles with each repeat.
  Duration first = std::chrono::seconds(2);
  Duration longest = std::chrono::seconds(30);
};

}  // namespace roost
