#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "roost/base/text.h"

namespace roost {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

std::string_view without_bom(std::string_view text);

// Splits, trims each item and drops the empty ones.
std::vector<std::string_view> split_list(std::string_view text, char separator = ',');

// How many characters must be added, dropped, changed or swapped with the next to make one into the other.
std::size_t edit_distance(std::string_view left, std::string_view right);

// True if `text` is not empty and holds only ASCII letters, digits and characters of `also`.
bool is_word(std::string_view text, std::string_view also);

// Empty unless all of `text` is a decimal number that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace roost
