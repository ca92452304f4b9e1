#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roost/base/attachment.h"

namespace roost {

// Keys and values that travel with a request or a reply, under gRPC's rules: a key is made of letters,
// digits and "-_.", in any case, and its value is printable ASCII unless the key ends in "-bin".
class Metadata {
 public:
  using Entry = std::pair<std::string, std::string>;

  // Keys, values and four bytes an entry.
  static constexpr std::size_t kLargest = std::size_t{16} << 10;

  // A key may repeat. One that breaks the rules fails the call that carries it.
  Metadata& add(std::string_view key, std::string value);
  // The first value of the key.
  std::optional<std::string_view> get(std::string_view key) const;

  // In the order they were added, with keys in lower case.
  const std::vector<Entry>& entries() const { return entries_; }
  bool empty() const { return entries_.empty(); }

  // It names a bad entry by its key alone, since values may be secret.
  Status check() const;

 private:
  std::vector<Entry> entries_;
};

// What travels beside a message.
struct detail::Extras {
  Metadata metadata;
  Attachment attachment;
};

namespace detail {

// Of a message and what is attached to it. `extras` may be null.
inline std::size_t payload_size(std::size_t message_size, const Extras* extras) {
  return message_size + (extras != nullptr ? extras->attachment.size() : 0);
}

// What a oneway call is taken to hold while it waits or runs.
constexpr std::size_t oneway_cost(std::size_t payload_size) { return payload_size + (std::size_t{16} << 10); }

}  // namespace detail
}  // namespace roost
