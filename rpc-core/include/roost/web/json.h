#pragma once

#include <google/protobuf/descriptor.h>

#include <string>

#include "roost/base/result.h"

// Protobuf's standard JSON mapping, to and from a message's binary form.
namespace roost::web {

// An empty text is an empty message. An error names the field or the place.
Result<std::string> from_json(std::string_view text, const google::protobuf::Descriptor& type);
Result<std::string> to_json(std::string_view bytes, const google::protobuf::Descriptor& type);

}  // namespace roost::web
