// grpc.testing.TestService, with the server features of gRPC's interop test descriptions.
#include "grpc/testing/test.roost.h"
#include "roost/roost.h"

namespace {

namespace testing = grpc::testing;
using roost::Context;
using roost::Status;
using roost::asio::awaitable;
using OutputRequest = testing::StreamingOutputCallRequest;
using OutputResponse = testing::StreamingOutputCallResponse;

void echo_metadata(Context& context) {
  for (const auto& [key, value] : context.metadata().entries()) {
    if (key == "x-grpc-test-echo-initial") context.early_metadata().add(key, value);
    if (key == "x-grpc-test-echo-trailing-bin") context.reply_metadata().add(key, value);
  }
}

Status echo_status(const Context& context, const testing::EchoStatus& status) {
  if (status.code() == 0) return {};
  const roost::Error error(static_cast<roost::Code>(status.code()), status.message());
  return context.metadata().get("with-detail") ? error.with_detail(status) : error;
}

Status check_compression(const testing::BoolValue& expected, bool gzipped) {
  return expected.value() && !gzipped ? roost::invalid_argument("the request was not compressed") : Status();
}

awaitable<Status> respond(const OutputRequest& request, roost::Writer<OutputResponse> replies) {
  for (const auto& parameters : request.response_parameters()) {
    OutputResponse response;
    response.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(parameters.size()));
    replies.gzip(parameters.compressed().value());
    Status sent = co_await replies.write(response);
    if (!sent) co_return sent;
  }
  co_return Status();
}

class Interop final : public testing::TestServiceService {
  roost::Reply<testing::Empty> EmptyCall(Context& /*context*/, const testing::Empty& /*request*/) override {
    co_return testing::Empty();
  }

  roost::Reply<testing::SimpleResponse> UnaryCall(Context& context,
                                                  const testing::SimpleRequest& request) override {
    echo_metadata(context);
    Status fine = echo_status(context, request.response_status());
    if (fine) fine = check_compression(request.expect_compressed(), context.gzipped());
    if (!fine) co_return fine.error();
    context.gzip_reply(request.response_compressed().value());
    testing::SimpleResponse response;
    response.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(request.response_size()));
    co_return response;
  }

  awaitable<Status> StreamingOutputCall(Context& /*context*/, const OutputRequest& request,
                                        roost::Writer<OutputResponse> replies) override {
    return respond(request, replies);
  }

  roost::Reply<testing::StreamingInputCallResponse> StreamingInputCall(
      Context& /*context*/, roost::Reader<testing::StreamingInputCallRequest> requests) override {
    testing::StreamingInputCallResponse response;
    while (const auto request = co_await requests.read()) {
      const Status fine = check_compression(request->expect_compressed(), requests.gzipped());
      if (!fine) co_return fine.error();
      response.set_aggregated_payload_size(response.aggregated_payload_size() +
                                           static_cast<int>(request->payload().body().size()));
    }
    co_return response;
  }

  awaitable<Status> FullDuplexCall(Context& context, roost::Reader<OutputRequest> requests,
                                   roost::Writer<OutputResponse> replies) override {
    echo_metadata(context);
    while (const auto request = co_await requests.read()) {
      Status fine = echo_status(context, request->response_status());
      if (fine) fine = co_await respond(*request, replies);
      if (!fine) co_return fine;
    }
    co_return Status();
  }
};

}  // namespace

int main(int argc, char** argv) {
  roost::Settings settings;
  if (auto exit_code = roost::parse_command_line(argc, argv, "Serves grpc.testing.TestService.", settings)) {
    return *exit_code;
  }
  roost::Runtime runtime(settings);
  Interop interop;
  roost::Server server(runtime);
  server.add(interop);
  return server.run() ? 0 : 1;
}
