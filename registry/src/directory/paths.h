#pragma once

#include <string>
#include <string_view>

#include "roost/discovery/registry.h"

// The ZooKeeper tree, as docs/zookeeper.md describes it. Names must have been checked before they get here.
namespace roost::paths {

inline constexpr const char* kInterfaces = "/register";
inline constexpr const char* kMonitors = "/roost/monitors";
inline constexpr const char* kInstances = "/roost/instances";
inline constexpr const char* kEvictions = "/roost/evictions";
inline constexpr const char* kBallots = "/roost/ballots";
inline constexpr const char* kLeader = "/roost/leader";
inline constexpr const char* kHistory = "/roost/history";

inline constexpr const char* kCordons = "/roost/cordons";
inline constexpr const char* kWeights = "/roost/weights";
inline constexpr const char* kRoutes = "/roost/routes";

inline std::string child(std::string_view parent, std::string_view name) {
  return std::string(parent).append("/").append(name);
}

inline std::string directory(std::string_view interface) {
  return interface == kMonitorInterface ? kMonitors : child(kInterfaces, interface);
}

inline std::string eviction(std::string_view instance) { return child(kEvictions, instance); }

// Ephemeral, and held even while evicted, so that a monitor can tell a silent process from a dead one.
inline std::string presence(std::string_view instance) { return child(kInstances, instance); }

}  // namespace roost::paths
