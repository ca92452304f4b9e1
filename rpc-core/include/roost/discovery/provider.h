#pragma once

#include <cstdint>
#include <map>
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

// One that has left the list with most of the others. Callers go on using it while it answers.
struct VanishedProvider {
  Provider provider;
  TimePoint kept_until;

  friend bool operator==(const VanishedProvider&, const VanishedProvider&) = default;
};

// Keeps all new calls from an address.
struct Cordon {
  std::string reason;
  TimePoint until = TimePoint::max();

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

// What operators have ruled. The maps are by address, and may name servers of other interfaces.
struct TrafficRules {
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
