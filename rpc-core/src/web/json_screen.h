#pragma once

#include <google/protobuf/descriptor.h>

#include "roost/base/result.h"

namespace roost::web {

inline constexpr std::size_t kDeepestJson = 64;

// Refuses, in one pass, what Protobuf's parser would take without a word and read wrongly, or would spend
// time or memory on out of all proportion. The rest of the syntax is left to that parser.
Status screen_json(std::string_view text, const google::protobuf::Descriptor& type);

}  // namespace roost::web
