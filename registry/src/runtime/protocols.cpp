#include "runtime/protocols.h"

#include "admin/standard_services.h"
#include "grpc/protocol.h"
#include "http1/server.h"
#include "roost/discovery/provider.h"
#include "tls/credentials.h"

namespace roost {
namespace {

// What a discarded branch names need not be linked.
constexpr bool kWithGrpc = ROOST_WITH_GRPC;
constexpr bool kWithHttp = ROOST_WITH_HTTP;

}  // namespace

Result<Transports> make_transports(const Settings& settings, std::shared_ptr<Network> network,
                                   const Log& log) {
  Transports transports;
  transports.network = std::move(network);
  std::vector alpn{kNativeAlpn};
  if constexpr (kWithGrpc) {
    transports.serve_http2 = grpc::serve;
    transports.call_grpc = grpc::connect;
    alpn.push_back(kHttp2Alpn);
  }
  if constexpr (kWithHttp) {
    transports.serve_http1 = http1::serve;
    alpn.push_back(kHttp1Alpn);
  }
  const auto credentials = tls::Credentials::load(settings.tls, alpn, log);
  if (!credentials) return credentials.error();
  transports.tls = *credentials;
  return transports;
}

std::vector<std::string> served_protocols() {
  std::vector<std::string> names{std::string(kNativeProtocol)};
  if constexpr (kWithGrpc) names.emplace_back(kGrpcProtocol);
  if constexpr (kWithHttp) names.emplace_back(kHttpProtocol);
  return names;
}

std::vector<std::unique_ptr<Service>> make_standard_services(
    [[maybe_unused]] const ServiceTable& services, [[maybe_unused]] const Pages& pages,
    [[maybe_unused]] const Pages& probes, [[maybe_unused]] const std::stop_token& stopping) {
  std::vector<std::unique_ptr<Service>> standard;
  if constexpr (kWithGrpc) {
    standard.push_back(admin::make_health(services, stopping));
    for (const char* version : {"v1", "v1alpha"}) {
      standard.push_back(admin::make_reflection(version, services, stopping));
    }
  }
  if constexpr (kWithHttp) {
    standard.push_back(admin::make_pages(pages));
    standard.push_back(make_probe_service(probes));
  }
  return standard;
}

std::unique_ptr<Service> make_probe_service([[maybe_unused]] const Pages& probes) {
  if constexpr (kWithHttp) return admin::make_probes(probes);
  return nullptr;
}

}  // namespace roost
