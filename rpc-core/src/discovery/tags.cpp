#include "discovery/tags.h"

#include <algorithm>

#include "base/text.h"

namespace roost {
namespace {

constexpr std::string_view kTagCharacters = "._-+:/";

std::pair<std::string_view, std::string_view> halves_of(std::string_view item) {
  const std::size_t equals = item.find('=');
  return {trim(item.substr(0, equals)),
          equals == std::string_view::npos ? "" : trim(item.substr(equals + 1))};
}

Error malformed(std::string_view item, std::string_view form) {
  return invalid_argument(
      fmt::format("'{}' is not {}, made of letters, digits and {}", item, form, kTagCharacters));
}

}  // namespace

Result<Tags> parse_tags(std::string_view text) {
  if (text.size() > kLongestTags) {
    return invalid_argument(fmt::format("the tags are over {} bytes", kLongestTags));
  }
  Tags tags;
  for (const std::string_view item : split_list(text)) {
    const auto [key, value] = halves_of(item);
    if (!is_word(key, kTagCharacters) || !is_word(value, kTagCharacters)) return malformed(item, "key=value");
    if (!tags.emplace(key, value).second) {
      return invalid_argument(fmt::format("the tag '{}' is given twice", key));
    }
  }
  return tags;
}

Result<TagFilter> TagFilter::parse(std::string_view text) {
  TagFilter filter;
  for (const std::string_view item : split_list(text)) {
    auto [key, value] = halves_of(item);
    const bool negated = key.ends_with('!');
    const bool prefix = value.ends_with('*');
    key = trim(key.substr(0, key.size() - (negated ? 1 : 0)));
    value.remove_suffix(prefix ? 1 : 0);
    if (!is_word(key, kTagCharacters) || !(is_word(value, kTagCharacters) || (prefix && value.empty()))) {
      return malformed(item, "key=value or key!=value");
    }
    filter.conditions_.push_back({std::string(key), std::string(value), prefix, negated});
  }
  return filter;
}

bool TagFilter::matches(const Tags& tags) const {
  return std::all_of(conditions_.begin(), conditions_.end(), [&tags](const Condition& wanted) {
    const auto found = tags.find(wanted.key);
    const bool equal = found != tags.end() && (wanted.prefix ? found->second.starts_with(wanted.value)
                                                             : found->second == wanted.value);
    return equal != wanted.negated;
  });
}

}  // namespace roost
