#include "grpc_setup.h"

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "harness.h"

namespace bench {
namespace {

namespace hooks = grpc::experimental;
using Point = hooks::InterceptionHookPoints;

constexpr int kLargestMessage = 64 << 20;

// The file that one of Roost's TLS variables names. Empty if it is not set.
std::string pem_from(const char* variable) {
  const char* path = std::getenv(variable);
  std::ifstream file(path != nullptr ? path : "");
  return {std::istreambuf_iterator<char>(file), {}};
}

std::shared_ptr<grpc::ServerCredentials> server_credentials() {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({pem_from("ROOST_TLS_KEY"), pem_from("ROOST_TLS_CERTIFICATE")});
  return tls.pem_key_cert_pairs.front().private_key.empty() ? grpc::InsecureServerCredentials()
                                                            : grpc::SslServerCredentials(tls);
}

std::shared_ptr<grpc::ChannelCredentials> channel_credentials() {
  const grpc::SslCredentialsOptions tls{pem_from("ROOST_TLS_CA"), {}, {}};
  return tls.pem_root_certs.empty() ? grpc::InsecureChannelCredentials() : grpc::SslCredentials(tls);
}

// gRPC has no spans of its own, so these carry a W3C header.
class SendSpan final : public hooks::Interceptor {
  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_INITIAL_METADATA)) {
      thread_local std::mt19937_64 random(std::random_device{}());
      batch->GetSendInitialMetadata()->emplace(
          "traceparent", fmt::format("00-{:016x}{:016x}-{:016x}-00", random(), random(), random()));
    }
    batch->Proceed();
  }
};

class ReadSpan final : public hooks::Interceptor {
  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(Point::POST_RECV_INITIAL_METADATA) &&
        batch->GetRecvInitialMetadata()->count("traceparent") == 0) {
      std::abort();  // An interceptor has no way to fail the call.
    }
    batch->Proceed();
  }
};

class SendSpans final : public hooks::ClientInterceptorFactoryInterface {
  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*call*/) override {
    return new SendSpan;
  }
};

class ReadSpans final : public hooks::ServerInterceptorFactoryInterface {
  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* /*call*/) override {
    return new ReadSpan;
  }
};

// The minimal stack does not compress.
bool compressing() { return is_set("ROOST_GZIP"); }

}  // namespace

void configure(grpc::ServerBuilder& builder, std::uint16_t port) {
  builder.AddListeningPort("127.0.0.1:" + std::to_string(port), server_credentials());
  builder.SetMaxReceiveMessageSize(kLargestMessage);
  builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, compressing() ? 0 : 1);
  if (compressing()) builder.SetDefaultCompressionAlgorithm(GRPC_COMPRESS_GZIP);
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> interceptors;
  if (is_set("BENCH_TRACED")) interceptors.push_back(std::make_unique<ReadSpans>());
  builder.experimental().SetInterceptorCreators(std::move(interceptors));
}

std::unique_ptr<Echo::Stub> connect(std::uint16_t port) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A connection of its own.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // The minimal stack, which would otherwise drop the deadline that every contestant must keep.
  arguments.SetInt(GRPC_ARG_MINIMAL_STACK, compressing() ? 0 : 1);
  arguments.SetInt(GRPC_ARG_ENABLE_DEADLINE_CHECKS, 1);
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  arguments.SetSslTargetNameOverride("bench.Echo");
  if (compressing()) arguments.SetCompressionAlgorithm(GRPC_COMPRESS_GZIP);
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (is_set("BENCH_TRACED")) interceptors.push_back(std::make_unique<SendSpans>());
  return Echo::NewStub(hooks::CreateCustomChannelWithInterceptors(
      "ipv4:127.0.0.1:" + std::to_string(port), channel_credentials(), arguments, std::move(interceptors)));
}

}  // namespace bench
