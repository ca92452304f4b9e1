#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <numeric>

namespace roost {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), [](char character) {
    return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
  });
  return lower;
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.begin(), text.end());
}

std::vector<std::string_view> split_list(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    if (const auto item = trim(text.substr(start, end - start)); !item.empty()) items.push_back(item);
  }
  return items;
}

std::string printable(std::string_view text) {
  std::string escaped;
  unsigned char previous = 0;
  for (const char character : valid_utf8(text)) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7f) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else if (previous == 0xc2 && byte >= 0x80 && byte < 0xa0) {  // U+0080 to U+009F, the C1 controls.
      escaped.pop_back();
      escaped += fmt::format("\\u{:04x}", byte);
    } else {
      escaped += character;
    }
    previous = byte;
  }
  return escaped;
}

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t down = 1; down <= left.size(); ++down) {
    two_above.swap(above);
    above.swap(row);
    row[0] = down;
    for (std::size_t along = 1; along <= right.size(); ++along) {
      const std::size_t change = left[down - 1] == right[along - 1] ? 0 : 1;
      row[along] = std::min({above[along] + 1, row[along - 1] + 1, above[along - 1] + change});
      if (down > 1 && along > 1 && left[down - 1] == right[along - 2] && left[down - 2] == right[along - 1]) {
        row[along] = std::min(row[along], two_above[along - 2] + 1);
      }
    }
  }
  return row.back();
}

// A name that holds all of what was typed, as "shop.Orders" does "orders", counts as barely near enough.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& names) {
  constexpr std::size_t kLongestCompared = 128;
  if (typed.size() > kLongestCompared) return {};
  const std::string wanted = lower_case(typed);
  const std::size_t most_slips = wanted.size() / 5 + 1;
  std::string nearest;
  std::size_t fewest = most_slips + 1;
  for (const std::string& name : names) {
    const std::string candidate = lower_case(name.substr(0, kLongestCompared));
    std::size_t slips = edit_distance(wanted, candidate);
    if (wanted.size() > 2 && candidate.find(wanted) != std::string::npos) slips = std::min(slips, most_slips);
    if (slips >= fewest || name == typed) continue;
    fewest = slips;
    nearest = name;
  }
  return nearest;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names) {
  const std::string nearest = nearest_name(typed, names);
  return nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest);
}

bool is_word(std::string_view text, std::string_view also) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [also](char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || also.find(character) != std::string_view::npos;
  });
}

}  // namespace roost
