#pragma once

#include <cstdint>
#include <string_view>

// C libraries take bytes as unsigned, and Roost keeps them as char.
namespace roost {

inline const std::uint8_t* as_octets(const char* bytes) {
  return static_cast<const std::uint8_t*>(static_cast<const void*>(bytes));
}
inline std::uint8_t* as_octets(char* bytes) { return static_cast<std::uint8_t*>(static_cast<void*>(bytes)); }
inline std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {static_cast<const char*>(static_cast<const void*>(bytes)), size};
}

}  // namespace roost
