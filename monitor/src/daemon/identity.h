#pragma once

#include <google/protobuf/repeated_field.h>

#include <string>

#include "base/text.h"
#include "roost/discovery/provider.h"

namespace roost::monitor {

// What a server says of itself goes into ZooKeeper paths and one transaction, so it must be plain and small.
inline Status check_identity(const std::string& instance, const std::string& address,
                             const google::protobuf::RepeatedPtrField<std::string>& interfaces) {
  constexpr std::size_t kLongestInstance = 64;
  constexpr std::size_t kMostNameBytes = std::size_t{32} << 10;
  if (!is_word(instance, "-_") || instance.size() > kLongestInstance) {
    return invalid_argument(
        fmt::format("an instance id is 1 to {} letters, digits, hyphens or underscores", kLongestInstance));
  }
  const auto endpoint = Endpoint::parse(address);
  if (!endpoint) return endpoint.error();
  if (endpoint->to_string() != address) {
    return invalid_argument(fmt::format("write the address as {}", *endpoint));
  }

  std::size_t name_bytes = 0;
  for (const std::string& interface : interfaces) {
    if (Status valid = check_interface_name(interface); !valid) return valid;
    name_bytes += interface.size() + address.size();
  }
  if (name_bytes <= kMostNameBytes) return {};
  return invalid_argument(fmt::format("the names of a server's nodes come to {} bytes, and the limit is {}",
                                      name_bytes, kMostNameBytes));
}

}  // namespace roost::monitor
