// Roost and gRPC C++ in one program, with both plugins run on lab.proto, and both serving health and
// reflection.
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "lab.grpc.pb.h"
#include "support/lab.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

class StockLab final : public lab::Lab::Service {
  ::grpc::Status Echo(::grpc::ServerContext* /*context*/, const lab::Note* request,
                      lab::Note* reply) override {
    reply->set_text("gRPC: " + request->text());
    return ::grpc::Status::OK;
  }
};

TEST(SideBySide, EachCallsTheOthersServer) {
  ::grpc::EnableDefaultHealthCheckService(true);
  ::grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  StockLab stock;
  int port = 0;
  const auto stock_server = ::grpc::ServerBuilder()
                                .AddListeningPort("127.0.0.1:0", ::grpc::InsecureServerCredentials(), &port)
                                .RegisterService(&stock)
                                .BuildAndStart();
  LabServer server;
  const std::string stock_address = fmt::format("grpc://127.0.0.1:{}", port);
  EXPECT_EQ(server.lab(stock_address).blocking().Echo(note("hi"))->text(), "gRPC: hi");
  for (const std::string& address : {stock_address, server.address()}) {
    EXPECT_EQ(*server.runtime.method("grpc.health.v1.Health/Check", address).blocking().call(""), "\x08\x01");
  }

  ::grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  ::grpc::ClientContext context;
  lab::Note reply;
  EXPECT_TRUE(lab::Lab::NewStub(::grpc::CreateCustomChannel("ipv4:" + server.address(),
                                                            ::grpc::InsecureChannelCredentials(), direct))
                  ->Echo(&context, note("hi"), &reply)
                  .ok());
  EXPECT_EQ(reply.served_by(), server.address());
}

}  // namespace
}  // namespace roost::test
