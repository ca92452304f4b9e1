#include "roost/discovery/provider.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "discovery/tags.h"

namespace roost {

Listing listing_of(const std::vector<Endpoint>& addresses) {
  Listing listing;
  for (const Endpoint& address : addresses) {
    Provider& provider = listing.providers.emplace_back();
    provider.address = address;
    provider.protocols.emplace_back(kGrpcProtocol);
  }
  return listing;
}

Result<Listing> parse_addresses(std::string_view text) {
  Listing listing;
  std::string protocol;
  for (std::string_view item : split_list(text)) {
    if (const std::size_t end = item.find("://"); end != std::string_view::npos) {
      protocol = lower_case(item.substr(0, end));
      if (protocol != kNativeProtocol && protocol != kGrpcProtocol) {
        return invalid_argument(
            fmt::format("'{}' is not an address: only grpc:// or roost:// may come before one", item));
      }
      item.remove_prefix(end + 3);
    }
    const auto address = Endpoint::parse_list(item);
    if (!address) return address.error();
    Provider provider = listing_of(*address).providers.front();
    if (!protocol.empty()) provider.protocols = {protocol};
    if (std::count(listing.providers.begin(), listing.providers.end(), provider) == 0) {
      listing.providers.push_back(std::move(provider));
    }
  }
  if (listing.providers.empty()) return invalid_argument("the address list is empty");
  return listing;
}

bool Route::matches(const Provider& provider) const {
  const auto found = provider.tags.find(key);
  return found != provider.tags.end() && found->second == value;
}

const Route* route_of(const Provider& provider, std::span<const Route> routes) {
  const auto found = std::find_if(routes.begin(), routes.end(),
                                  [&provider](const Route& route) { return route.matches(provider); });
  return found != routes.end() ? &*found : nullptr;
}

TrafficRules::Bar TrafficRules::bar_to(const std::string& address, const Provider& provider,
                                       TimePoint now) const {
  if (cordon_of(address, now) != nullptr) return Bar::cordon;
  if (const Route* route = route_of(provider, routes); route != nullptr && route->percent == 0) {
    return Bar::route;
  }
  return weight_of(address, provider) == 0 ? Bar::no_weight : Bar::none;
}

std::uint32_t TrafficRules::weight_of(const std::string& address, const Provider& provider) const {
  const auto ruled = weights.find(address);
  return ruled != weights.end() ? ruled->second : provider.weight;
}

const Cordon* TrafficRules::cordon_of(const std::string& address, TimePoint now) const {
  const auto found = cordons.find(address);
  return found != cordons.end() && now < found->second.until ? &found->second : nullptr;
}

std::uint64_t instance_mark(std::string_view instance) {
  return instance.empty() ? 0 : stable_hash(instance);
}

Status check_routes(const std::vector<Route>& routes) {
  constexpr std::size_t kMostRoutes = 100;
  if (routes.size() > kMostRoutes) {
    return invalid_argument(fmt::format("there are over {} routes", kMostRoutes));
  }
  double total = 0;
  std::size_t size = 0;
  for (const Route& route : routes) {
    if ((size += route.key.size() + route.value.size()) > kLongestTags) {
      return invalid_argument(fmt::format("the routes' tags are over {} bytes", kLongestTags));
    }
    const auto tag = parse_tags(fmt::format("{}={}", route.key, route.value));
    if (!tag) return tag.error();
    if (*tag != Tags{{route.key, route.value}}) return invalid_argument("a route names exactly one tag");
    if (!(route.percent >= 0) || (total += route.percent) > 100.001) {
      return invalid_argument("the routes' percentages must be 0 or more, and add up to at most 100");
    }
  }
  return {};
}

Status check_interface_name(std::string_view name) {
  constexpr std::size_t kLongestName = 512;
  if (is_word(name, "._") && name.size() <= kLongestName && !name.starts_with('.') && !name.ends_with('.') &&
      name.find("..") == std::string_view::npos) {
    return {};
  }
  return invalid_argument(fmt::format(
      "'{}' is not an interface name: write a service's full Protobuf name, as in demo.Greeter", name));
}

}  // namespace roost
