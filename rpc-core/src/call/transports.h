#pragma once

#include <memory>

#include "call/hookup.h"
#include "io/network.h"

namespace roost {

namespace tls {
class Credentials;
}

using Opener = std::shared_ptr<detail::Connection> (*)(Hookup);

// What a runtime's connections can speak besides the native protocol. All but the network may be off or not
// built, and then null.
struct Transports {
  Opener serve_http1 = nullptr;
  Opener serve_http2 = nullptr;
  Opener call_grpc = nullptr;
  std::shared_ptr<tls::Credentials> tls;
  std::shared_ptr<Network> network;
  bool plain_callers = false;  // They are taken even if TLS is required.
};

// The protocols' names in ALPN.
inline constexpr std::string_view kNativeAlpn = "roost";
inline constexpr std::string_view kHttp2Alpn = "h2";
inline constexpr std::string_view kHttp1Alpn = "http/1.1";

}  // namespace roost
