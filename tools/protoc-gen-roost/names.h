#pragma once

#include <google/protobuf/descriptor.h>

#include <string>
#include <string_view>

// How Protobuf names become C++ names. Names on the wire never change.
namespace roost::codegen {

// "shop.v1" gives "shop::v1", and no package gives "".
std::string namespace_of(const google::protobuf::FileDescriptor& file);

// Fully qualified, as Protobuf's own generator names it.
std::string class_of(const google::protobuf::Descriptor& message);

std::string client_class_of(const google::protobuf::ServiceDescriptor& service);
std::string service_class_of(const google::protobuf::ServiceDescriptor& service);

// The method's name, with an underscore added if C++ or the generated classes have a use for it.
std::string function_of(const google::protobuf::MethodDescriptor& method);

// The address of the table that registers the file's schema, or a null pointer if it is built without one.
std::string descriptor_table_of(const google::protobuf::FileDescriptor& file);
// "a/b.proto" gives "a/b".
std::string stem_of(const google::protobuf::FileDescriptor& file);

}  // namespace roost::codegen
