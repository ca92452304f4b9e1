#pragma once

#include <string>

// A server's instance id is public, and is derived from a secret that only it and the monitors see.
namespace roost {

std::string new_secret();
std::string instance_of(std::string_view secret);

}  // namespace roost
