#include "routing/shares.h"

#include <algorithm>
#include <set>

namespace roost {
namespace {

// If callers are spread evenly over the zones, no provider gets more than this times the average load.
constexpr double kMostOverload = 1.5;

void divide_by_zone(const Share& whole, std::string_view zone, std::vector<Share>& shares) {
  Share near;
  Share far;
  std::set<std::string_view> zones{zone};
  for (Member* member : whole.members) {
    Share& side = !zone.empty() && member->provider->zone == zone ? near : far;
    side.members.push_back(member);
    if (!member->reach->down && !member->health.avoided()) side.part += member->warm_weight;
    zones.insert(member->provider->zone);
  }
  const double capacity = near.part + far.part;
  const double staying =
      capacity == 0 ? 0
                    : std::min(1.0, kMostOverload * static_cast<double>(zones.size()) * near.part / capacity);
  near.part = far.members.empty() ? whole.part : whole.part * staying;
  far.part = whole.part - near.part;
  for (Share* side : {&near, &far}) {
    if (!side->members.empty()) shares.push_back(std::move(*side));
  }
}

}  // namespace

std::vector<Share> divide_traffic(std::span<Member* const> members, std::span<const Route> routes,
                                  std::string_view zone) {
  std::vector<Share> routed(routes.size() + 1);  // The first is for those that match no route.
  for (Member* member : members) {
    const Route* route = route_of(*member->provider, routes);
    routed[route == nullptr ? 0 : 1 + static_cast<std::size_t>(route - routes.data())].members.push_back(
        member);
  }
  // The part of a route that matches nobody goes to the rest, and with no rest the routes share all.
  double promised = 0;
  for (std::size_t index = 0; index < routes.size(); ++index) {
    if (!routed[index + 1].members.empty()) promised += routed[index + 1].part = routes[index].percent / 100;
  }
  routed.front().part = routed.front().members.empty() ? 0 : std::max(0.0, 1 - promised);
  const double total = promised + routed.front().part;
  std::vector<Share> shares;
  for (Share& share : routed) {
    if (share.members.empty()) continue;
    share.part /= total;
    divide_by_zone(share, zone, shares);
  }
  return shares;
}

}  // namespace roost
