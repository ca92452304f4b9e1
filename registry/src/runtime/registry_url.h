#pragma once

#include <variant>

#include "zk/location.h"

namespace roost {

// In this process, a static list, or ZooKeeper.
using RegistryUrl = std::variant<std::monostate, std::vector<Endpoint>, zk::Location>;

Result<RegistryUrl> parse_registry_url(std::string_view text);

}  // namespace roost
