#pragma once

#include <string>
#include <vector>

#include "roost/runtime/option.h"

namespace roost {

// Sets options from a TOML file of `name = value` lines. An error names the file, the line and the key.
Status apply_settings_file(const std::string& path, const std::vector<Option>& options);

}  // namespace roost
