#include "roost/base/metadata.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace roost {
namespace {

const detail::Extras& or_none(const detail::Rare<detail::Extras>& extras) {
  static const detail::Extras kNone;
  return extras ? *extras : kNone;
}

}  // namespace

const Metadata& detail::WithExtras::metadata() const { return or_none(extras_).metadata; }
const Attachment& detail::WithExtras::attachment() const { return or_none(extras_).attachment; }

bool detail::WithExtras::gzipped() const { return or_none(extras_).gzip.value_or(false); }

Metadata& Metadata::add(std::string_view key, std::string value) {
  entries_.emplace_back(lower_case(key), std::move(value));
  return *this;
}

std::optional<std::string_view> Metadata::get(std::string_view key) const {
  const auto found =
      std::find_if(entries_.begin(), entries_.end(),
                   [wanted = lower_case(key)](const Entry& entry) { return entry.first == wanted; });
  if (found == entries_.end()) return std::nullopt;
  return found->second;
}

bool Metadata::is_reserved(std::string_view key) {
  static constexpr std::array<std::string_view, 24> kReserved{"accept",
                                                              "accept-encoding",
                                                              "connect-protocol-version",
                                                              "connect-timeout-ms",
                                                              "connection",
                                                              "content-encoding",
                                                              "content-length",
                                                              "content-type",
                                                              "expect",
                                                              "grpc-accept-encoding",
                                                              "grpc-encoding",
                                                              "grpc-message",
                                                              "grpc-message-type",
                                                              "grpc-status",
                                                              "grpc-timeout",
                                                              "host",
                                                              "http2-settings",
                                                              "keep-alive",
                                                              "proxy-connection",
                                                              "te",
                                                              "trailer",
                                                              "transfer-encoding",
                                                              "upgrade",
                                                              "user-agent"};
  return std::find(kReserved.begin(), kReserved.end(), key) != kReserved.end();
}

bool Metadata::can_hold(std::string_view key, std::string_view value) {
  const auto is_text = [](char character) { return character >= ' ' && character <= '~'; };
  return is_word(key, "-_.") && (is_binary(key) || std::all_of(value.begin(), value.end(), is_text));
}

Status Metadata::check() const {
  if (entries_.size() > kMostEntries) {
    return resource_exhausted(fmt::format("metadata is over the limit of {} entries", kMostEntries));
  }
  std::size_t size = 0;
  for (const auto& [key, value] : entries_) {
    if (is_reserved(key)) {
      return invalid_argument(fmt::format("metadata key '{}' is reserved by HTTP or gRPC", key));
    }
    if (!can_hold(key, {})) {
      return invalid_argument(fmt::format("metadata key '{}' is not made of letters, digits and -_.", key));
    }
    if (!can_hold(key, value)) {
      return invalid_argument(
          fmt::format("metadata '{0}' is not printable ASCII; for bytes, name it '{0}-bin'", key));
    }
    size += key.size() + value.size() + 4;
  }
  if (size <= kLargest) return {};
  return resource_exhausted(
      fmt::format("metadata of {} bytes is over the limit of {} bytes", size, kLargest));
}

}  // namespace roost
