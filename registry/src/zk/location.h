#pragma once

#include <string>
#include <vector>

#include "roost/base/endpoint.h"

namespace roost::zk {

// Where an ensemble is, and the part of its tree that is ours.
struct Location {
  std::vector<Endpoint> servers;
  std::string chroot;  // "" or as in "/a/b".

  // Reads what follows "zk://": "host[:port][,host[:port]...][/chroot]".
  static Result<Location> parse(std::string_view text);

  // The servers' IP addresses, each once. Blocks, and skips a name that does not resolve.
  std::vector<Endpoint> resolve() const;

  // With its "zk://".
  std::string to_string() const;
};

}  // namespace roost::zk
