#pragma once

#include <grpcpp/grpcpp.h>

#include "echo.grpc.pb.h"

// gRPC's fastest settings. It takes TLS and compression from the same variables as Roost.
namespace bench {

// In the metadata of a stream whose caller does not wait for each reply, so that they may be gathered.
inline constexpr const char* kPipelined = "pipelined";

void configure(grpc::ServerBuilder& builder, std::uint16_t port);
std::unique_ptr<Echo::Stub> connect(std::uint16_t port);

int serve_grpc(std::uint16_t port);

// The hint lets gRPC gather its writes, as Roost does. On a stream's first, it would hold the headers back.
inline grpc::WriteOptions gathered(bool hint) {
  grpc::WriteOptions options;
  if (hint) options.set_buffer_hint();
  return options;
}

}  // namespace bench
