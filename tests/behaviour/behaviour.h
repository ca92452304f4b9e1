#pragma once

#include <random>

#include "io/countdown.h"
#include "support/certificates.h"
#include "support/eventually.h"
#include "support/json_bridge.h"
#include "support/lab.h"
#include "support/matchers.h"

// What servers and clients do, whichever way they are connected. These tests use only the public API.
namespace roost::test {

// One way of connecting, as the settings that choose it on both sides.
struct Wiring {
  enum class Protocol { native, grpc, json };

  std::string name;
  Protocol protocol;
  bool gzip = false;
  bool tls = false;
};

inline void PrintTo(const Wiring& wiring, std::ostream* out) { *out << wiring.name; }

inline std::vector<Wiring> wirings(std::initializer_list<Wiring::Protocol> protocols) {
  using Protocol = Wiring::Protocol;
  std::vector<Wiring> all{{"Native", Protocol::native},
                          {"NativeGzip", Protocol::native, true},
                          {"NativeTls", Protocol::native, false, true},
                          {"Grpc", Protocol::grpc},
                          {"GrpcGzip", Protocol::grpc, true},
                          {"GrpcTls", Protocol::grpc, false, true},
                          {"Json", Protocol::json}};
  std::erase_if(all, [&](const Wiring& wiring) {
    return std::count(protocols.begin(), protocols.end(), wiring.protocol) == 0;
  });
  return all;
}

class Behaviour : public ::testing::TestWithParam<Wiring> {
 public:
  static bool over(Wiring::Protocol protocol) { return GetParam().protocol == protocol; }

 protected:
  static constexpr auto kNative = Wiring::Protocol::native;
  static constexpr auto kGrpc = Wiring::Protocol::grpc;
  static constexpr auto kJson = Wiring::Protocol::json;

  // The wiring's settings, and then a test's own changes.
  static Settings settings(const std::function<void(Settings&)>& change = nullptr) {
    Settings chosen = patient_settings();
    if (over(kGrpc)) chosen.client.protocol = ClientSettings::Protocol::grpc;
    chosen.connection.gzip = GetParam().gzip;
    if (GetParam().tls) chosen.tls = shared_tls();
    if (change) change(chosen);
    return chosen;
  }

  // What a caller learns of a call that its server has failed. gRPC cannot say whether a handler ran.
  static Execution told(Execution execution) { return over(kGrpc) ? Execution::may_have_run : execution; }
};

// A lab whose address leads to it by the test's wiring. Roost has no HTTP client, so there a bridge is the
// caller.
struct WiredServer : LabServer {
  explicit WiredServer(Settings settings) : LabServer(std::move(settings)) {
    if (Behaviour::over(Wiring::Protocol::json)) bridge.emplace(server.address());
  }
  Endpoint endpoint() const { return bridge ? bridge->address() : server.address(); }
  std::string address() const { return endpoint().to_string(); }
  using Node::lab;
  lab::LabClient lab() { return bridge ? lab(address()) : Node::lab(); }

  std::optional<JsonBridge> bridge;
};

// Bytes that do not compress.
inline std::string noise(std::size_t size) {
  std::minstd_rand random(static_cast<unsigned>(size));
  std::string bytes(size, '\0');
  std::generate(bytes.begin(), bytes.end(), [&random] { return static_cast<char>(random() >> 8); });
  return bytes;
}

}  // namespace roost::test

#define ROOST_OVER(suite, ...)                                                       \
  INSTANTIATE_TEST_SUITE_P(Over, suite, ::testing::ValuesIn(wirings({__VA_ARGS__})), \
                           ::testing::PrintToStringParamName())
#define ROOST_OVER_NATIVE(suite) ROOST_OVER(suite, Wiring::Protocol::native)
#define ROOST_OVER_NATIVE_AND_GRPC(suite) ROOST_OVER(suite, Wiring::Protocol::native, Wiring::Protocol::grpc)
#define ROOST_OVER_EACH_WIRING(suite) \
  ROOST_OVER(suite, Wiring::Protocol::native, Wiring::Protocol::grpc, Wiring::Protocol::json)
