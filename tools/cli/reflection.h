#pragma once

#include <google/protobuf/descriptor.h>

#include "subcommand.h"

namespace roost::cli {

// Who is asked: the providers of an interface, or the given addresses as providers of it.
struct Informant {
  std::string interface;
  std::string addresses{};
  CallOptions options{};
};

// With the protocol that a caller would use.
std::string address_to_dial(const Provider& provider, const Runtime& runtime);

// What a server says of one name, with all that it imports.
struct Schema {
  std::shared_ptr<const google::protobuf::DescriptorPool> pool;
  std::string bytes;  // Equal for equal schemas.
};

// These block. A name that the server does not know is NOT_FOUND, and a server without reflection
// UNIMPLEMENTED.
Result<std::vector<std::string>> ask_for_interfaces(Runtime& runtime, const Informant& informant);
Result<Schema> ask_for_schema(Runtime& runtime, const Informant& informant, const std::string& name);

// Each throws if there is none, and names the nearest.
const google::protobuf::ServiceDescriptor& find_service(const Schema& schema, const std::string& name);
const google::protobuf::MethodDescriptor& find_method(const Schema& schema, Method method);

bool is_idempotent(const google::protobuf::MethodDescriptor& method);

}  // namespace roost::cli
