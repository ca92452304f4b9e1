#pragma once

#include <optional>
#include <string>

namespace roost {

// Without padding.
std::string to_base64(std::string_view bytes);
// With or without padding.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace roost
