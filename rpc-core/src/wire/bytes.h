#pragma once

#include <boost/endian/conversion.hpp>
#include <cstring>
#include <string_view>

namespace roost::wire {

// Takes little-endian fields from the front of some bytes. Past their end it gives zeros, and fails.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) [[unlikely]] {
      ok_ = false;
      return {};
    }
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Integer>
  Integer integer() {
    Integer value{};
    if (const auto taken = bytes(sizeof value); !taken.empty()) {
      std::memcpy(&value, taken.data(), sizeof value);
    }
    return boost::endian::little_to_native(value);
  }

  std::string_view rest() const { return rest_; }
  bool ok() const { return ok_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Puts little-endian fields into room that the caller has made.
class ByteWriter {
 public:
  explicit ByteWriter(char* room) : next_(room) {}

  ByteWriter& bytes(std::string_view bytes) {
    next_ += bytes.copy(next_, bytes.size());
    return *this;
  }

  template <class Integer>
  ByteWriter& integer(auto value) {
    const Integer little = boost::endian::native_to_little(static_cast<Integer>(value));
    std::memcpy(next_, &little, sizeof little);
    next_ += sizeof little;
    return *this;
  }

 private:
  char* next_;
};

}  // namespace roost::wire
