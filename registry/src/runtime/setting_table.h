#pragma once

#include <vector>

#include "roost/runtime/option.h"
#include "roost/runtime/settings.h"

namespace roost {

// Every setting with its name, help and range, bound to `settings`. Flags, files and validation all use it.
std::vector<Option> setting_table(Settings& settings);

// A host without a port takes a free one.
Result<Endpoint> parse_listen_address(std::string_view text);

}  // namespace roost
