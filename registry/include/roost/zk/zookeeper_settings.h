#pragma once

#include <string>

#include "roost/base/time.h"

namespace roost {

struct ZooKeeperSettings {
  // How long a silent process stays listed. ZooKeeper may grant another, which is logged.
  Duration session_timeout = std::chrono::seconds(30);
  // How long starting, stopping and a first lookup wait for ZooKeeper. After that, work goes on in the
  // background, and callers are told that the registry is unreachable.
  Duration wait = std::chrono::seconds(2);
  // "user:password". With it, the nodes that this process creates can be written only by that identity and by
  // `writers`, a list of "user:digest". Anyone can read them.
  std::string credentials{};
  std::string writers{};
  // Where a client keeps its lists and rules, to start from them while ZooKeeper is away. Empty keeps none.
  std::string state_directory{};
  // When over half of a list vanishes at once, those that still answer are called for up to this long.
  Duration keep_vanished = std::chrono::minutes(5);
  // Failed operations are tried again without end, after a wait that doubles from the first to the longest.
  Duration retry_first = std::chrono::milliseconds(100);
  Duration retry_longest = std::chrono::seconds(5);
};

}  // namespace roost
