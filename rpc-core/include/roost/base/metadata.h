#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roost/base/attachment.h"

namespace roost {

// Keys and values that travel with a request or a reply, under gRPC's rules: a key is made of letters,
// digits and "-_.", in any case, and its value is printable ASCII unless the key ends in "-bin".
// The keys that HTTP and gRPC use themselves are reserved.
class Metadata {
 public:
  using Entry = std::pair<std::string, std::string>;

  // Keys, values and four bytes an entry.
  static constexpr std::size_t kLargest = std::size_t{16} << 10;
  static constexpr std::size_t kMostEntries = 256;

  // A key may repeat. One that breaks the rules fails the call that carries it.
  Metadata& add(std::string_view key, std::string value);
  // Removes every value of the key, which is in lower case.
  void erase(std::string_view key) {
    std::erase_if(entries_, [key](const Entry& entry) { return entry.first == key; });
  }

  // The first value of the key.
  std::optional<std::string_view> get(std::string_view key) const;

  // In the order they were added, with keys in lower case.
  const std::vector<Entry>& entries() const { return entries_; }
  bool empty() const { return entries_.empty(); }

  // It names a bad entry by its key alone, since values may be secret.
  Status check() const;

  // Each takes a key in lower case.
  static bool is_binary(std::string_view key) { return key.ends_with("-bin"); }
  static bool is_reserved(std::string_view key);
  static bool can_hold(std::string_view key, std::string_view value);

 private:
  std::vector<Entry> entries_;
};

// What travels beside a message.
struct detail::Extras {
  Metadata metadata;
  Attachment attachment;
  std::optional<bool> gzip{};  // The sender's choice, if it has made one; once received, what it did.
  std::size_t early = 0;       // How many of the first entries go ahead of a reply, where a protocol can.

  std::string key{};  // A caller's, for choosing a provider. It is not sent.

  std::span<const Metadata::Entry> early_metadata() const {
    return std::span(metadata.entries()).first(early);
  }
  std::span<const Metadata::Entry> late_metadata() const {
    return std::span(metadata.entries()).subspan(early);
  }
};

namespace detail {

// Of a message and what is attached to it. `extras` may be null.
inline std::size_t payload_size(std::size_t message_size, const Extras* extras) {
  if (extras == nullptr) [[likely]] {
    return message_size;
  }
  return message_size + extras->attachment.size();
}

// What a limit on memory counts it as.
inline std::size_t weight_of(const Metadata::Entry& entry) {
  return sizeof entry + entry.first.size() + entry.second.size();
}

// What a oneway call is taken to hold while it waits or runs.
constexpr std::size_t oneway_cost(std::size_t payload_size) { return payload_size + (std::size_t{16} << 10); }

}  // namespace detail
}  // namespace roost
