#pragma once

#include <string_view>

namespace roost {

enum class Speech { undecided, tls, native, http1, http2 };

inline constexpr std::size_t kMostBytesSniffed = 4;

// What a connection speaks, by its first bytes. Whatever is not known goes to the native protocol to be
// refused.
constexpr Speech sniff(std::string_view first_bytes) {
  constexpr std::string_view kHttp2Preface = "PRI ";
  constexpr char kTlsHandshake = 0x16;
  if (first_bytes.starts_with(kHttp2Preface)) return Speech::http2;
  if (kHttp2Preface.starts_with(first_bytes)) return Speech::undecided;
  const char first = first_bytes.front();
  if (first == kTlsHandshake) return Speech::tls;
  return (first >= 'A' && first <= 'Z') || first == '\r' ? Speech::http1 : Speech::native;
}

}  // namespace roost
