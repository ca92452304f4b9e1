#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost {

// Shared by a call and all the calls that it leads to. Zero is none.
struct TraceId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  explicit operator bool() const { return (high | low) != 0; }
  // 32 hex digits.
  std::string to_string() const;
  friend bool operator==(const TraceId&, const TraceId&) = default;
};

// One side's part in one call, as in W3C Trace Context.
struct Span {
  static constexpr std::string_view kHeader = "traceparent";
  static constexpr std::string_view kStateHeader = "tracestate";
  static constexpr std::uint8_t kSampled = 0x01;
  static constexpr std::uint8_t kKnownFlags = 0x03;

  // Reads a `traceparent` header. Empty if it is not valid.
  static std::optional<Span> parse(std::string_view header);
  std::string to_header() const;

  bool valid() const { return trace && id != 0; }
  bool sampled() const { return (flags & kSampled) != 0; }
  friend bool operator==(const Span&, const Span&) = default;

  TraceId trace;
  std::uint64_t id = 0;
  std::uint64_t parent = 0;  // Zero if the trace starts here.
  std::uint8_t flags = 0;
};

}  // namespace roost
