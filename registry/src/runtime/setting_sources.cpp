#include "runtime/setting_sources.h"

#include <toml++/toml.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "base/text.h"
#include "runtime/setting_table.h"

namespace roost {
namespace {

constexpr std::string_view kPrefix = "ROOST_";
constexpr std::size_t kLargestFile = std::size_t{1} << 20;

// A key is an option's name in any letter case, with hyphens or underscores.
std::string option_name(std::string_view key) {
  std::string name = lower_case(key);
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

std::string variable_of(const std::string& name) {
  std::string variable = fmt::format("{}{}", kPrefix, boost::algorithm::to_upper_copy(name));
  std::replace(variable.begin(), variable.end(), '-', '_');
  return variable;
}

Result<std::string> text_of(const toml::node& value) {
  if (value.is_string()) return value.as_string()->get();
  if (value.is_boolean()) return fmt::to_string(value.as_boolean()->get());
  if (value.is_integer()) return fmt::to_string(value.as_integer()->get());
  if (value.is_floating_point()) return fmt::to_string(value.as_floating_point()->get());
  return invalid_argument("the value must be a whole number, true, false, or text in quotes");
}

Error at(std::string_view origin, std::string_view message) {
  return invalid_argument(fmt::format("{}: {}", origin, message));
}

std::vector<std::string> names_of(const std::vector<Option>& options) {
  std::vector<std::string> names(options.size());
  std::transform(options.begin(), options.end(), names.begin(), std::mem_fn(&Option::name));
  return names;
}

// Empty for a name that may well be another program's. One that was meant for TLS or for ZooKeeper's
// credentials must never be passed over.
std::string setting_meant_by(const std::string& name, std::vector<std::string> names) {
  if (name == "config") return {};
  names.emplace_back("config");
  std::string stem = name.substr(0, name.rfind('-'));
  const std::string ending = name.substr(stem.size());
  if ((ending == "-file" || ending == "-path" || ending == "-url") &&
      std::count(names.begin(), names.end(), stem) != 0) {
    return stem;
  }
  for (const char* start : {"registry-auth", "registry-cred", "registry-pass", "registry-user"}) {
    if (name.starts_with(start)) return "registry-credentials";
  }
  std::string nearest = nearest_name(name, names);
  if (name.starts_with("tls")) return nearest.empty() ? "tls" : nearest;
  return !nearest.empty() && edit_distance(name, nearest) <= (name.size() < 8 ? 1U : 2U) ? nearest : "";
}

}  // namespace

const Option* SettingSources::find(std::string_view name) const {
  const auto found = std::find_if(options_.begin(), options_.end(),
                                  [name](const Option& known) { return known.name == name; });
  return found != options_.end() ? &*found : nullptr;
}

Status SettingSources::apply(const Option& option, std::string_view text, const std::string& origin) {
  if (const Status set = option.set(text); !set) return at(origin, set.error().message());
  origins_[option.name] = origin;
  return {};
}

Status SettingSources::apply_file(const std::string& path, Owner owner) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    return at(path, std::system_category().message(file ? EISDIR : errno));
  }
  std::string contents(kLargestFile + 1, '\0');
  contents.resize(static_cast<std::size_t>(file.read(contents.data(), std::ssize(contents)).gcount()));
  if (contents.size() > kLargestFile) {
    return at(path, fmt::format("it is over the limit of {} bytes", kLargestFile));
  }
  toml::table table;
  try {
    table = toml::parse(contents);
  } catch (const toml::parse_error& error) {
    // The parser's own description quotes the file, which may hold a password.
    return at(fmt::format("{}:{}", path, error.source().begin.line),
              fmt::format("not valid at column {} (the file is TOML in UTF-8, with each key once, and text "
                          "and durations in quotes)",
                          error.source().begin.column));
  }
  std::set<std::string> seen;
  for (const auto& [key, value] : table) {
    const std::string name = option_name(key.str());
    const std::string origin = fmt::format("{}:{}: {}", path, key.source().begin.line, key.str());
    const Option* option = find(name);
    if (value.is_table()) return at(origin, "there are no sections; write each setting's whole name");
    if (option == nullptr) {
      if (owner == Owner::another_program && setting_meant_by(name, names_of(options_)).empty()) continue;
      const std::string hint = did_you_mean(name, names_of(options_));
      return at(origin,
                fmt::format("no such setting{}", hint.empty() ? "; --print-settings lists them" : hint));
    }
    if (!seen.insert(name).second) return at(origin, "set twice");
    const auto text = text_of(value);
    if (Status set = text ? apply(*option, *text, origin) : at(origin, text.error().message()); !set) {
      return set;
    }
  }
  return {};
}

Status SettingSources::apply_environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string variable(assignment.substr(0, assignment.find('=')));
    if (!variable.starts_with(kPrefix) || assignment.size() <= variable.size() + 1) continue;
    const std::string name = option_name(variable.substr(kPrefix.size()));
    if (const Option* option = find(name)) {
      if (Status set = apply(*option, assignment.substr(variable.size() + 1), variable); !set) return set;
    } else if (const std::string meant = setting_meant_by(name, names_of(options_)); !meant.empty()) {
      return at(variable, fmt::format("no such setting; did you mean {}?", variable_of(meant)));
    }
  }
  return {};
}

Error SettingSources::with_origins(const Error& error) const {
  std::string message = error.message();
  for (std::string_view word : split_list(error.message(), ' ')) {
    word = word.substr(0, word.find_first_of(",:;"));
    if (const auto origin = origins_.find(std::string(word)); origin != origins_.end()) {
      message += fmt::format(" [{}]", origin->second);
    }
  }
  return invalid_argument(message);
}

std::string SettingSources::to_string() const {
  std::ostringstream text;
  for (const Option& option : options_) {
    const std::string value = option.get();
    text << (option.hidden ? "# " : "") << option.name << " = ";
    if (option.kind == "NUMBER" || option.kind == "BOOLEAN") {
      text << value;
    } else {
      text << toml::toml_formatter(toml::value(value), toml::format_flags::allow_unicode_strings);
    }
    if (const auto origin = origins_.find(option.name); origin != origins_.end()) {
      text << "  # " << printable(origin->second);
    }
    text << '\n';
  }
  return text.str();
}

std::string to_string(const Settings& settings) {
  Settings copy = settings;
  return SettingSources(setting_table(copy)).to_string();
}

}  // namespace roost
