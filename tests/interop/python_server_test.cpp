// The client's side of gRPC's interop cases, against Python's server.
#include <latch>

#include "grpc/testing/test.roost.h"
#include "support/certificates.h"
#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/zookeeper.h"

namespace roost::test {
namespace {

namespace interop = ::grpc::testing;
using ::testing::Pair;
using OutputRequest = interop::StreamingOutputCallRequest;

constexpr std::array kRequestSizes{27182, 8, 1828, 45904};
constexpr std::array kResponseSizes{31415, 9, 2653, 58979};

template <class Message>
Message holding(int size) {
  Message message;
  message.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(size));
  return message;
}

interop::SimpleRequest large_request() {
  auto request = holding<interop::SimpleRequest>(271828);
  request.set_response_size(314159);
  return request;
}

OutputRequest asking_for(int response_size, int own_size = 0) {
  auto request = holding<OutputRequest>(own_size);
  request.add_response_parameters()->set_size(response_size);
  return request;
}

int size_of(const auto& response) {
  return response ? static_cast<int>(response->payload().body().size()) : -1;
}

struct PythonServer {
  explicit PythonServer(bool tls) : process(command(tls), {"GRPC_PROTO_DIR=" ROOST_GRPC_PROTO_DIR}) {}

  static std::vector<std::string> command(bool tls) {
    std::vector<std::string> words{ROOST_GRPC_PYTHON, "-B",
                                   ROOST_SOURCE_DIR "/tests/interop/python_server.py"};
    if (tls) words.insert(words.end(), {shared_tls().certificate, shared_tls().key});
    return words;
  }

  Process process;
  std::string address = process.await("listening on ");
};

// The parameter is whether to use TLS.
class Interop : public ::testing::TestWithParam<bool> {
 protected:
  static Settings settings() {
    Settings chosen = patient_settings();
    if (GetParam()) chosen.tls = shared_tls();
    return chosen;
  }

  PythonServer python{GetParam()};
  Node caller{settings()};
  interop::TestServiceClient client =
      caller.runtime.client<interop::TestServiceClient>("grpc://" + python.address);
  interop::TestServiceClient::Blocking stub = client.blocking();
};

TEST_P(Interop, EmptyUnary) { EXPECT_THAT(stub.EmptyCall({}), Succeeds()); }

TEST_P(Interop, LargeUnary) {
  EXPECT_TRUE(stub.UnaryCall(large_request())->payload().body() == std::string(314159, '\0'));
}

// Python's handlers cannot see whether a request was compressed, so this case and its streaming twin have no
// probe.
TEST_P(Interop, ClientCompressedUnary) {
  for (const bool gzip : {true, false}) {
    EXPECT_EQ(size_of(stub.UnaryCall(CallOptions().gzip(gzip), large_request())), 314159);
  }
}

TEST_P(Interop, ServerCompressedUnary) {
  for (const bool gzip : {true, false}) {
    auto request = large_request();
    request.mutable_response_compressed()->set_value(gzip);
    const auto response = stub.UnaryCall(request);
    EXPECT_EQ(size_of(response), 314159);
    EXPECT_EQ(response.gzipped(), gzip);
  }
}

TEST_P(Interop, ClientStreaming) {
  const auto stream = stub.StreamingInputCall();
  for (const int size : kRequestSizes) {
    EXPECT_THAT(stream.write(holding<interop::StreamingInputCallRequest>(size)), Succeeds());
  }
  EXPECT_EQ(stream.finish()->aggregated_payload_size(), 74922);
}

TEST_P(Interop, ClientCompressedStreaming) {
  const auto stream = stub.StreamingInputCall(CallOptions().gzip(true));
  EXPECT_THAT(stream.write(holding<interop::StreamingInputCallRequest>(27182)), Succeeds());
  stream.gzip(false);
  EXPECT_THAT(stream.write(holding<interop::StreamingInputCallRequest>(45904)), Succeeds());
  EXPECT_EQ(stream.finish()->aggregated_payload_size(), 73086);
}

TEST_P(Interop, ServerStreaming) {
  OutputRequest request;
  for (const int size : kResponseSizes) request.add_response_parameters()->set_size(size);
  const auto stream = stub.StreamingOutputCall(request);
  for (const int size : kResponseSizes) EXPECT_EQ(size_of(stream.read()), size);
  EXPECT_FALSE(stream.read().has_value());
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_P(Interop, ServerCompressedStreaming) {
  OutputRequest request = asking_for(31415);
  request.mutable_response_parameters(0)->mutable_compressed()->set_value(true);
  request.add_response_parameters()->set_size(92653);
  const auto stream = stub.StreamingOutputCall(request);
  EXPECT_EQ(size_of(stream.read()), 31415);
  EXPECT_TRUE(stream.gzipped());
  EXPECT_EQ(size_of(stream.read()), 92653);
  EXPECT_FALSE(stream.gzipped());
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_P(Interop, PingPong) {
  const auto stream = stub.FullDuplexCall();
  for (std::size_t turn = 0; turn < kRequestSizes.size(); ++turn) {
    EXPECT_THAT(stream.write(asking_for(kResponseSizes.at(turn), kRequestSizes.at(turn))), Succeeds());
    EXPECT_EQ(size_of(stream.read()), kResponseSizes.at(turn));
  }
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_P(Interop, EmptyStream) {
  const auto stream = stub.FullDuplexCall();
  stream.close_writing();
  EXPECT_FALSE(stream.read().has_value());
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_P(Interop, CustomMetadata) {
  Metadata sent;
  sent.add("x-grpc-test-echo-initial", "test_initial_metadata_value")
      .add("x-grpc-test-echo-trailing-bin", "\xab\xab\xab");
  EXPECT_EQ(stub.UnaryCall(CallOptions().metadata(sent), large_request()).metadata().entries(),
            sent.entries());
  const auto stream = stub.FullDuplexCall(CallOptions().metadata(sent));
  EXPECT_THAT(stream.write(asking_for(314159, 271828)), Succeeds());
  EXPECT_EQ(size_of(stream.read()), 314159);
  EXPECT_EQ(stream.finish().metadata().entries(), sent.entries());
}

TEST_P(Interop, StatusCodeAndMessageAndSpecialStatusMessage) {
  for (const char* text : {"test status message",
                           "\t\ntest with whitespace\r\nand Unicode BMP \u263a and non-BMP \U0001f608\t\n"}) {
    interop::SimpleRequest unary;
    unary.mutable_response_status()->set_code(2);
    unary.mutable_response_status()->set_message(text);
    OutputRequest streamed;
    *streamed.mutable_response_status() = unary.response_status();
    const auto stream = stub.FullDuplexCall();
    EXPECT_THAT(stream.write(streamed), Succeeds());
    for (const Error& error : {stub.UnaryCall(unary).error(), stream.finish().error()}) {
      EXPECT_THAT(std::pair(error.code(), error.message()), Pair(Code::unknown, text));
    }
  }
}

TEST_P(Interop, UnimplementedMethodAndService) {
  EXPECT_THAT(stub.UnimplementedCall({}), Fails(Code::unimplemented, ""));
  EXPECT_THAT(caller.runtime.client<interop::UnimplementedServiceClient>("grpc://" + python.address)
                  .blocking()
                  .UnimplementedCall({}),
              Fails(Code::unimplemented, ""));
}

TEST_P(Interop, CancelAfterBegin) {
  const auto stream = stub.StreamingInputCall();
  stream.cancel();
  EXPECT_THAT(stream.finish(), Fails(Code::cancelled, ""));
  EXPECT_THAT(stub.EmptyCall({}), Succeeds());
}

TEST_P(Interop, CancelAfterFirstResponse) {
  const auto stream = stub.FullDuplexCall();
  EXPECT_THAT(stream.write(asking_for(31415, 27182)), Succeeds());
  EXPECT_EQ(size_of(stream.read()), 31415);
  stream.cancel();
  EXPECT_THAT(stream.finish(), Fails(Code::cancelled, ""));
}

TEST_P(Interop, TimeoutOnSleepingServer) {
  ASSERT_THAT(stub.EmptyCall({}), Succeeds());
  const auto stream = stub.FullDuplexCall(1ms);
  static_cast<void>(stream.write(holding<OutputRequest>(27182)));
  EXPECT_FALSE(stream.read().has_value());
  EXPECT_THAT(stream.finish(), Fails(Code::deadline_exceeded, ""));
}

TEST_P(Interop, ConcurrentLargeUnary) {
  std::atomic<int> correct = 0;
  std::latch ended(1000);
  for (int call = 0; call < 1000; ++call) {
    client.UnaryCall(2min, large_request(), [&](const Result<interop::SimpleResponse>& response) {
      correct += size_of(response) == 314159 ? 1 : 0;
      ended.count_down();
    });
  }
  ended.wait();
  EXPECT_EQ(correct, 1000);
}

INSTANTIATE_TEST_SUITE_P(Python, Interop, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "Tls" : "Plain"; });

TEST(Migration, AClientFindsAGrpcServerThroughANodeThatListsOnlyGrpc) {
  const PythonServer python(false);
  const ZooKeeperServer zookeeper;
  Observer(zookeeper).put("/register/grpc.testing.TestService/" + python.address,
                          R"({"version": 1, "protocols": ["grpc"]})");
  Settings settings = patient_settings();
  settings.registry = zookeeper.url();
  EXPECT_EQ(size_of(Node(settings).runtime.client<interop::TestServiceClient>().blocking().UnaryCall(
                large_request())),
            314159);
}

}  // namespace
}  // namespace roost::test
