#pragma once

#include "roost/discovery/provider.h"

namespace roost {

// The live rules of a whole registry.
struct RuleBook {
  std::map<std::string, Cordon> cordons;
  std::map<std::string, std::uint32_t> weights;
  std::map<std::string, std::vector<Route>> routes;  // By interface.

  TrafficRules rules_for(const std::string& interface) const {
    const auto found = routes.find(interface);
    return {cordons, weights, found != routes.end() ? found->second : std::vector<Route>()};
  }
};

}  // namespace roost
