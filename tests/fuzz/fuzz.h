#pragma once

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace roost::fuzz {

struct Target {
  std::string name;
  void (*run)(std::string_view input);
  std::vector<std::string> seeds;
};

// Parsers on their own, and whole connections over loopback.
std::vector<Target> parser_targets();
std::vector<Target> connection_targets();

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace roost::fuzz
