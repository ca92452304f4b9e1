#pragma once

#include <optional>
#include <string>
#include <vector>

#include "roost/runtime/option.h"
#include "roost/runtime/settings.h"

namespace roost {

// Fills in `settings`, and a program's own options, from three sources. A flag (`--call-timeout 1s`) wins
// over the environment (`ROOST_CALL_TIMEOUT`), which wins over the TOML file that `--config` names
// (`call-timeout = "1s"`), which wins over the values that they had.
//
// Returns the code to exit with after printing the help or an error, and nothing if the program should go on.
[[nodiscard]] std::optional<int> parse_command_line(int argc, const char* const* argv,
                                                    const std::string& description, Settings& settings,
                                                    std::vector<Option> own_options = {});

}  // namespace roost
