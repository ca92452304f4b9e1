#include "discovery/advertise.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <boost/asio/ip/udp.hpp>
#include <cstring>

#include "base/text.h"
#include "io/name_resolver.h"

namespace roost {
namespace {

namespace ip = boost::asio::ip;
using boost::system::error_code;

std::optional<ip::address> literal(const std::string& host) {
  error_code error;
  const ip::address address = ip::make_address(host, error);
  return error ? std::nullopt : std::optional(address);
}

bool is_wildcard(const std::string& host) {
  const auto address = literal(host);
  return address && address->is_unspecified();
}

bool in_subnet(const ip::address& address, const std::string& subnet) {
  error_code error;
  if (address.is_v4()) {
    const auto network = ip::make_network_v4(subnet, error);
    return !error && ip::network_v4(address.to_v4(), network.prefix_length()).network() == network.network();
  }
  const auto network = ip::make_network_v6(subnet, error);
  return !error && ip::network_v6(address.to_v6(), network.prefix_length()).network() == network.network();
}

// Whether callers elsewhere could dial `host` and reach a socket bound to the wildcard `bound`.
bool can_publish(const std::string& host, const Endpoint& bound) {
  const auto address = literal(host);
  return address && (address->is_v4() || (bound.host() == "::" && !address->to_v6().is_link_local()));
}

std::string describe(const std::vector<LocalAddress>& addresses) {
  std::string text;
  for (const auto& [interface, ip] : addresses) {
    text += fmt::format("{}{} on {}", text.empty() ? "" : ", ", ip, interface);
  }
  return text;
}

std::vector<LocalAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<LocalAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((entry->ifa_flags & IFF_UP) == 0 || (family != AF_INET && family != AF_INET6)) continue;
    ip::udp::endpoint endpoint;
    std::memcpy(endpoint.data(), entry->ifa_addr,
                family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    addresses.push_back({entry->ifa_name, endpoint.address().to_string()});
  }
  return addresses;
}

// Connecting a datagram socket consults the routing table and sends nothing.
std::optional<std::string> source_address(const Endpoint& target) {
  boost::asio::io_context context;
  error_code error;
  const auto found = NameResolver::look_up(target.host());
  if (!found) return std::nullopt;
  for (const ip::address& address : *found) {
    ip::udp::socket socket(context);
    socket.connect({address, target.port()}, error);
    if (!error) return socket.local_endpoint(error).address().to_string();
  }
  return std::nullopt;
}

Result<Advertised> from_setting(const Endpoint& bound, const std::string& advertise) {
  const auto given = Endpoint::parse(advertise, bound.port());
  if (!given) return given.error();
  if (is_wildcard(given->host())) {
    return invalid_argument(
        fmt::format("cannot advertise {}: callers cannot dial a wildcard address", advertise));
  }
  return Advertised{{given->host(), given->port() == 0 ? bound.port() : given->port()}, "as set"};
}

std::vector<std::string> addresses_of(const std::string& host) {
  std::vector<std::string> addresses;
  if (const auto found = NameResolver::look_up(host)) {
    for (const ip::address& address : *found) addresses.push_back(address.to_string());
  }
  return addresses;
}

bool is_loopback(const std::string& host) {
  const auto address = literal(host);
  return address ? address->is_loopback() : host == "localhost";
}

bool is_elsewhere(const Endpoint& server, const HostNetwork& host) {
  const std::vector<std::string> remote = host.resolve(server.host());
  const std::vector<LocalAddress> own = host.addresses();
  return !remote.empty() && std::none_of(remote.begin(), remote.end(), [&own](const std::string& address) {
    return is_loopback(address) || is_wildcard(address) ||
           std::any_of(own.begin(), own.end(),
                       [&address](const LocalAddress& local) { return local.ip == address; });
  });
}

Result<Advertised> best_address(const Endpoint& bound, const std::string& advertise,
                                const std::string& advertise_from, const std::vector<Endpoint>& registry,
                                const HostNetwork& host) {
  if (!trim(advertise).empty()) return from_setting(bound, advertise);
  if (!is_wildcard(bound.host())) return Advertised{bound, "the address that it listens on"};
  const auto choose = [&bound](const std::string& ip, std::string reason) {
    return Advertised{{ip, bound.port()}, std::move(reason)};
  };

  std::vector<LocalAddress> candidates = host.addresses();
  std::erase_if(candidates, [&bound](const LocalAddress& local) { return !can_publish(local.ip, bound); });
  if (const std::string rule(trim(advertise_from)); !rule.empty()) {
    for (const auto& [interface, ip] : candidates) {
      if (interface == rule || in_subnet(ip::make_address(ip), rule)) return choose(ip, "it matches " + rule);
    }
    return invalid_argument(fmt::format("advertise-from '{}' matches none of this host's addresses: {}", rule,
                                        describe(candidates)));
  }

  if (registry.empty()) return choose("127.0.0.1", "there is no registry for other hosts to read");
  std::optional<Advertised> by_loopback;
  for (const Endpoint& server : registry) {
    const auto source = host.route_to(server);
    if (!source || !can_publish(*source, bound)) continue;
    Advertised routed = choose(*source, fmt::format("it routes to the registry at {}", server));
    routed.local_only = ip::make_address(*source).is_loopback();
    if (!routed.local_only) return routed;
    by_loopback = std::move(routed);
  }
  if (by_loopback) return *by_loopback;
  std::erase_if(candidates,
                [](const LocalAddress& local) { return ip::make_address(local.ip).is_loopback(); });
  if (candidates.size() == 1) return choose(candidates.front().ip, "it is this host's only outside address");
  return failed_precondition(
      fmt::format("cannot tell which address to advertise, with no route to the registry: set advertise or "
                  "advertise-from. "
                  "This host has: {}",
                  candidates.empty() ? "only loopback" : describe(candidates)));
}

}  // namespace

HostNetwork this_host() { return {interface_addresses, source_address, addresses_of}; }

Result<Advertised> choose_advertised(const Endpoint& bound, const std::string& advertise,
                                     const std::string& advertise_from, const std::vector<Endpoint>& registry,
                                     const HostNetwork& host) {
  Result<Advertised> chosen = best_address(bound, advertise, advertise_from, registry, host);
  if (!chosen || !is_loopback(chosen->address.host())) return chosen;
  for (const Endpoint& server : registry) {
    if (!is_elsewhere(server, host)) continue;
    return failed_precondition(fmt::format(
        "cannot advertise {}: the registry at {} is on another host, and callers there would dial "
        "themselves; listen on 0.0.0.0, or advertise an address that they can reach",
        chosen->address, server));
  }
  return chosen;
}

}  // namespace roost
