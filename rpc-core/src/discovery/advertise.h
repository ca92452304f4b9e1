#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "roost/base/endpoint.h"

namespace roost {

struct LocalAddress {
  std::string interface;
  std::string ip;
};

// What the choice of an address needs to know about this host. Each is asked only if it matters.
struct HostNetwork {
  // The addresses of the interfaces that are up.
  std::function<std::vector<LocalAddress>()> addresses;
  // The local address that traffic to an endpoint would leave from.
  std::function<std::optional<std::string>(const Endpoint&)> route_to;
  // None if the name does not resolve.
  std::function<std::vector<std::string>(const std::string&)> resolve;
};

HostNetwork this_host();

struct Advertised {
  Endpoint address;
  std::string reason;
  bool local_only = false;  // It is a loopback address, though the server listens on all and has a registry.
};

// Chooses the address that a server bound to `bound` publishes: never a wildcard, and never port 0.
// `advertise` ("host" or "host:port") wins, then a specific bound address, then `advertise_from` (an
// interface or a subnet), then the route to the registry, then the host's only outside address.
// It refuses a loopback address if the registry is on another host.
Result<Advertised> choose_advertised(const Endpoint& bound, const std::string& advertise,
                                     const std::string& advertise_from, const std::vector<Endpoint>& registry,
                                     const HostNetwork& host);

}  // namespace roost
