#include "runtime/settings_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"

namespace roost {
namespace {

// A key is an option's name in any letter case, with hyphens or underscores.
std::string option_name(std::string_view key) {
  std::string name = lower_case(key);
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

Status apply_entry(const std::string& name, const toml::node& value, const std::vector<Option>& options) {
  const auto option = std::find_if(options.begin(), options.end(),
                                   [&name](const Option& known) { return known.name == name; });
  if (option == options.end()) return invalid_argument("no such setting; --help lists them");
  if (value.is_string()) return option->set(value.as_string()->get());
  if (value.is_boolean()) return option->set(value.as_boolean()->get() ? "true" : "false");
  if (value.is_integer()) return option->set(std::to_string(value.as_integer()->get()));
  return invalid_argument("the value must be a whole number, true, false, or text in quotes");
}

}  // namespace

Status apply_settings_file(const std::string& path, const std::vector<Option>& options) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return invalid_argument(fmt::format("{}: {}", path, error ? error.message() : "not a file"));
  }
  toml::table table;
  try {
    table = toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    return invalid_argument(fmt::format("{}:{}: {}", path, error.source().begin.line, error.description()));
  }
  std::set<std::string> seen;
  for (const auto& [key, value] : table) {
    const std::string name = option_name(key.str());
    const Status applied =
        seen.insert(name).second ? apply_entry(name, value, options) : invalid_argument("set twice");
    if (applied) continue;
    return invalid_argument(
        fmt::format("{}:{}: {}: {}", path, key.source().begin.line, key.str(), applied.error().message()));
  }
  return {};
}

}  // namespace roost
