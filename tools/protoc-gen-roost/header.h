#pragma once

#include <google/protobuf/descriptor.h>

#include <string>

namespace roost::codegen {

// Why no header can be made for `file`, or "" if one can.
std::string find_obstacle(const google::protobuf::FileDescriptor& file);

// The text of the file's ".roost.h": for each service, a typed client and a base class, with no call logic.
std::string header_for(const google::protobuf::FileDescriptor& file);

}  // namespace roost::codegen
