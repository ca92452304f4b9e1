#include "roost/base/trace.h"

#include <fmt/compile.h>

#include <charconv>

namespace roost {
namespace {

constexpr std::size_t kHeaderSize = 55;

std::uint64_t hex_value(std::string_view digits) {
  std::uint64_t value = 0;
  std::from_chars(digits.begin(), digits.end(), value, 16);
  return value;
}

bool has_the_form(std::string_view header) {
  for (std::size_t place = 0; place < kHeaderSize; ++place) {
    const char next = header[place];
    const bool is_digit = (next >= '0' && next <= '9') || (next >= 'a' && next <= 'f');
    if (place == 2 || place == 35 || place == 52 ? next != '-' : !is_digit) return false;
  }
  return true;
}

}  // namespace

std::string TraceId::to_string() const { return fmt::format("{:016x}{:016x}", high, low); }

// A later version may add fields, and is read as far as this one goes.
std::optional<Span> Span::parse(std::string_view header) {
  if (header.size() < kHeaderSize || !has_the_form(header) || header.starts_with("ff")) return std::nullopt;
  if (header.size() > kHeaderSize && (header.starts_with("00") || header[kHeaderSize] != '-')) {
    return std::nullopt;
  }
  const Span span{{hex_value(header.substr(3, 16)), hex_value(header.substr(19, 16))},
                  hex_value(header.substr(36, 16)),
                  0,
                  static_cast<std::uint8_t>(hex_value(header.substr(53, 2)) & kKnownFlags)};
  return span.valid() ? std::optional(span) : std::nullopt;
}

std::string Span::to_header() const {
  return fmt::format(FMT_COMPILE("00-{:016x}{:016x}-{:016x}-{:02x}"), trace.high, trace.low, id, flags);
}

}  // namespace roost
