#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "roost/base/result.h"

namespace roost::tls {

// The names that servers' certificates must hold, as TlsSettings::server_name gives them.
class ServerNames {
 public:
  static Result<ServerNames> parse(std::string_view text) {
    ServerNames parsed;
    for (const std::string_view item : split_list(text)) {
      const std::size_t equals = item.find('=');
      const std::string_view interface = equals == std::string_view::npos ? "" : trim(item.substr(0, equals));
      const std::string_view name = trim(item.substr(equals + 1));
      if (!is_word(name, "._-:") || name.starts_with('.')) {
        return invalid_argument(fmt::format("'{}' is not a name, or <interface>=name", item));
      }
      if (!parsed.names_.emplace(interface, name).second) {
        return invalid_argument(fmt::format("'{}' is a second name for the same servers", item));
      }
    }
    return parsed;
  }

  // Empty if none is set.
  std::string_view find(std::string_view interface) const {
    auto found = names_.find(interface);
    if (found == names_.end()) found = names_.find("");
    return found != names_.end() ? found->second : std::string_view();
  }

 private:
  std::map<std::string, std::string, std::less<>> names_;
};

}  // namespace roost::tls
