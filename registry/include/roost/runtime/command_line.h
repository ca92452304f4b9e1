#pragma once

#include <functional>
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
// Returns the code to exit with after printing the help, the settings or an error, and nothing if the program
// should go on.
[[nodiscard]] std::optional<int> parse_command_line(int argc, const char* const* argv,
                                                    const std::string& description, Settings& settings,
                                                    std::vector<Option> own_options = {});

// A tool that is run by hand, where the other form is for a service.
struct Command {
  std::string name;  // As it is typed.
  std::string description;
  std::string examples;
  // What it takes besides flags, for the help. Empty if it takes nothing.
  std::string arguments{};
  // These are only flags, and are not read from the environment or the file.
  std::vector<Option> options{};
  // The help shows only these of the settings.
  std::vector<std::string> featured_settings{};
  // If set, it is told of a mistake in the flags or the settings, which is then not printed.
  std::function<void(const Error&)> on_mistake{};
};

// As above, and gives whatever is not a flag in `arguments`.
[[nodiscard]] std::optional<int> parse_command_line(int argc, const char* const* argv, const Command& command,
                                                    Settings& settings, std::vector<std::string>& arguments);

}  // namespace roost
