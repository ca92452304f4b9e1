#pragma once

#include <vector>

#include "roost/discovery/provider.h"

namespace roost {

// Of a server, or of an interface's routes, together. Callers skip a record that is much larger.
inline constexpr std::size_t kLongestTags = std::size_t{16} << 10;

// Reads "key=value,key=value".
Result<Tags> parse_tags(std::string_view text);

// Conditions on tags, all of which must hold: "key=value" or "key!=value". A value may end in "*".
class TagFilter {
 public:
  static Result<TagFilter> parse(std::string_view text);
  bool matches(const Tags& tags) const;

 private:
  struct Condition {
    std::string key;
    std::string value;
    bool prefix;
    bool negated;
  };

  std::vector<Condition> conditions_;
};

}  // namespace roost
