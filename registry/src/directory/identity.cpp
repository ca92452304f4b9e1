#include "directory/identity.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <random>

namespace roost {

std::string new_secret() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

std::string instance_of(std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(static_cast<const unsigned char*>(static_cast<const void*>(secret.data())), secret.size(),
         digest.data());
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 12, ""));
}

}  // namespace roost
