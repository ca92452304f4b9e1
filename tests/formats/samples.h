#pragma once

#include <fstream>
#include <iterator>
#include <string>

#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {

inline constexpr const char* kSampleInstance = "5947d7c33d783f94b3b4c1a9";

inline std::string sample_path(const std::string& name) {
  return ROOST_SOURCE_DIR "/tests/formats/v1/" + name;
}

inline std::string sample(const std::string& name) {
  std::ifstream file(sample_path(name), std::ios::binary);
  if (!file) throw std::runtime_error("there is no sample " + name);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace roost::test
