#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/endpoint.h"
#include "roost/base/time.h"

namespace roost {

inline constexpr std::string_view kNativeProtocol = "roost";
inline constexpr std::string_view kGrpcProtocol = "grpc";
inline constexpr std::string_view kHttpProtocol = "http";

using Tags = std::map<std::string, std::string>;

// One server of an interface. The defaults are those of a provider that says nothing about itself.
struct Provider {
  bool speaks(std::string_view protocol) const {
    return std::count(protocols.begin(), protocols.end(), protocol) != 0;
  }

  Endpoint address;
  std::string implementation;  // The name of the class that implements the interface.
  std::string instance;        // New each time a server starts, so a successor on the same address differs.
  std::vector<std::string> protocols{std::string(kNativeProtocol)};
  std::uint32_t weight = 100;
  std::string zone;
  Tags tags;
  bool heartbeats = false;           // It promises heartbeats to every monitor.
  std::optional<TimePoint> started;  // By this process's clock.

  friend bool operator==(const Provider&, const Provider&) = default;
};

// Why and when a monitor took a provider off the list.
struct EvictionNote {
  std::string reason;
  std::string monitor;
  TimePoint time;

  friend bool operator==(const EvictionNote&, const EvictionNote&) = default;
};

// One that has left the list with most of the others, which callers go on using while it answers. Or one that
// has been evicted, which they use only if they have no other.
struct VanishedProvider {
  Provider provider;
  TimePoint kept_until;
  std::optional<EvictionNote> eviction{};

  friend bool operator==(const VanishedProvider&, const VanishedProvider&) = default;
};

// Keeps all new calls from an address.
struct Cordon {
  std::string reason;
  TimePoint until = TimePoint::max();
  std::string by{};  // "user@host", if it is known.
  std::optional<TimePoint> since{};

  friend bool operator==(const Cordon&, const Cordon&) = default;
};

// Gives the providers that have a tag this part of an interface's calls, together.
struct Route {
  std::string key;
  std::string value;
  double percent = 0;

  bool matches(const Provider& provider) const;
  friend bool operator==(const Route&, const Route&) = default;
};

// The first that it matches, or null.
const Route* route_of(const Provider& provider, std::span<const Route> routes);

// What operators have ruled. The maps are by address, and may name servers of other interfaces.
struct TrafficRules {
  // What keeps all calls from a provider.
  enum class Bar { none, cordon, route, no_weight };

  // Each takes the provider's address as text.
  Bar bar_to(const std::string& address, const Provider& provider, TimePoint now) const;
  std::uint32_t weight_of(const std::string& address, const Provider& provider) const;
  // Null unless one is in force.
  const Cordon* cordon_of(const std::string& address, TimePoint now) const;

  std::map<std::string, Cordon> cordons;
  std::map<std::string, std::uint32_t> weights;
  std::vector<Route> routes;  // A provider belongs to the first that it matches.

  friend bool operator==(const TrafficRules&, const TrafficRules&) = default;
};

// All that a registry says about one interface at one moment.
struct Listing {
  std::vector<Provider> providers;
  std::size_t unreadable = 0;  // Entries that were skipped.
  std::vector<VanishedProvider> vanished{};
  TrafficRules rules{};
  std::string similar_interface{};  // With no providers: one whose name may have been meant.

  friend bool operator==(const Listing&, const Listing&) = default;
};

// A listing of providers that are known only by their addresses, and so may speak whatever a client prefers.
Listing listing_of(const std::vector<Endpoint>& addresses);

// Reads "host:port[,host:port...]". A "grpc://" or "roost://" before one says what it and those after it
// speak.
Result<Listing> parse_addresses(std::string_view text);

// An instance id as a handshake carries it. 0 for none.
std::uint64_t instance_mark(std::string_view instance);

Status check_routes(const std::vector<Route>& routes);

// An interface's name is a Protobuf full name, which also keeps it safe inside a path.
Status check_interface_name(std::string_view name);

}  // namespace roost
