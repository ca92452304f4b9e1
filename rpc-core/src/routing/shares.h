#pragma once

#include <span>
#include <vector>

#include "routing/member.h"

// How traffic is divided before any balancer sees it: by route, and then by zone.
namespace roost {

struct Share {
  double part = 0;  // Of all calls. Members with none still stand in when no other can take a call.
  std::vector<Member*> members;
};

// The parts add up to 1, and no share is empty. No member's route may be of 0.
// An empty `zone` prefers none.
std::vector<Share> divide_traffic(std::span<Member* const> members, std::span<const Route> routes,
                                  std::string_view zone);

}  // namespace roost
