#pragma once

#include <memory>

#include "base/hash.h"
#include "routing/health.h"
#include "routing/latencies.h"

namespace roost {

class Peer;

// What a connection knows of its provider.
struct Reach {
  bool ready = false;        // It takes calls now.
  bool down = false;         // From a failure until the next handshake succeeds.
  bool unreachable = false;  // Its last dial failed.
  bool draining = false;     // The server that it last spoke to said so.
  TimePoint redial_at{};
  std::uint64_t instance = 0;  // That server's mark, if it gave one.

  bool leads_elsewhere(std::uint64_t wanted) const {
    return wanted != 0 && instance != 0 && instance != wanted;
  }
};

// One provider, as one client on one loop sees it. It lasts for as long as it is listed or has calls.
struct Member {
  // Why it gets no calls.
  enum class Exclusion { none, protocol, filter, cordon, no_weight, route, silence, departure };

  Member(std::string address, const Avoidance& rules) : name(std::move(address)), health(rules) {}

  std::size_t load(TimePoint now) const { return in_flight + health.penalty(now); }

  std::string name;
  std::uint64_t identity = stable_hash(name);
  const Provider* provider = nullptr;  // In the router's listing; null once it has left that.
  std::string instance;
  // Set if it has vanished from the registry. Only the same process will then do, since its address may be
  // reused.
  std::optional<TimePoint> kept_until;
  std::uint64_t only_instance = 0;
  bool evicted = false;   // Then it is only for when nobody else may be called.
  bool departed = false;  // It has vanished, and is known not to come back.
  Exclusion exclusion = Exclusion::none;
  std::uint32_t weight = 0;
  double warm_weight = 0;

  std::size_t in_flight = 0;
  std::size_t sent_since_sign_of_life = 0;
  unsigned quiet_reviews = 0;
  std::optional<TimePoint> probed_at;
  Health health;
  Latencies latencies;

  // The router's shell keeps these.
  const Reach* reach = &kNeverDialled;
  std::vector<std::shared_ptr<Peer>> peers;
  std::size_t next_peer = 0;
  std::shared_ptr<void> avoidance_mark;  // The router drops it when that is over.

  static constexpr Reach kNeverDialled{};
};

}  // namespace roost
