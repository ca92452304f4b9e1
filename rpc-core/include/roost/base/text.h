#pragma once

#include <string>
#include <string_view>
#include <vector>

// For showing people text that came from elsewhere.
namespace roost {

// Drops whatever is not UTF-8.
std::string valid_utf8(std::string_view text);

// As `valid_utf8`, and escapes control characters, so that the text can neither forge a log line nor steer a
// terminal.
std::string printable(std::string_view text);

// The one of `names` that `typed` is most likely a slip for, or else "".
std::string nearest_name(std::string_view typed, const std::vector<std::string>& names);

// "; did you mean <that name>?", or "".
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names);

}  // namespace roost
