#pragma once

#include <memory>

#include "call/hookup.h"

namespace roost {

namespace tls {
class Credentials;
}

using Opener = std::shared_ptr<detail::Connection> (*)(Hookup);

// What a runtime's connections can speak besides the native protocol. Each is null if it is off or not built.
struct Transports {
  Opener serve_http1 = nullptr;
  Opener serve_http2 = nullptr;
  Opener call_grpc = nullptr;
  std::shared_ptr<tls::Credentials> tls;
};

// The protocols' names in ALPN.
inline constexpr std::string_view kNativeAlpn = "roost";
inline constexpr std::string_view kHttp2Alpn = "h2";
inline constexpr std::string_view kHttp1Alpn = "http/1.1";

}  // namespace roost
