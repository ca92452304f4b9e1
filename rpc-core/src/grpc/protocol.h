#pragma once

#include "call/hookup.h"

namespace roost::grpc {

// Takes gRPC calls over HTTP/2, and plain HTTP calls too if they are built.
std::shared_ptr<detail::Connection> serve(Hookup hookup);
// Makes gRPC calls.
std::shared_ptr<detail::Connection> connect(Hookup hookup);

}  // namespace roost::grpc
