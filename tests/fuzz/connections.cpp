#include <sys/socket.h>

#include <future>

#include "fuzz/fuzz.h"
#include "lab.roost.h"
#include "roost/roost.h"
#include "support/http2_peer.h"
#include "support/sockets.h"

namespace roost::fuzz {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using test::Socket;

class Mirror final : public lab::LabService {
  Reply<lab::Note> Echo(Context& context, const lab::Note& request) override {
    context.reply_metadata() = context.metadata();
    context.reply_attachment() = context.attachment();
    co_return request;
  }
  Result<lab::Note> Work(WorkerContext& /*context*/, const lab::Note& request) override { return request; }
};

class Chatter final : public lab::TapsService {
  asio::awaitable<Status> Chat(Context& /*context*/, Reader<lab::Note> requests,
                               Writer<lab::Note> replies) override {
    while (const auto request = co_await requests.read()) {
      Status sent = co_await replies.write(*request);
      if (!sent) co_return sent;
    }
    co_return Status();
  }
};

// Never destroyed, since libFuzzer ends the process from under it.
struct Serving {
  static Serving& get() {
    static auto* const kOnly = new Serving;
    return *kOnly;
  }

  Serving() {
    server.add(mirror);
    server.add(chatter);
    require(server.start().ok());
  }

  static Settings settings() {
    Settings chosen;
    chosen.threads = 1;
    chosen.log.level = LogSettings::Level::error;
    chosen.connection.max_message_size = std::size_t{1} << 16;
    chosen.client.redial_first = chosen.client.redial_longest = 1ms;
    return chosen;
  }

  Runtime runtime{settings()};
  Mirror mirror;
  Chatter chatter;
  Server server{runtime};
};

// The other end must then close. The reset leaves no port waiting.
void say_and_hang_up(const Socket& peer, std::string_view input) {
  const linger reset{1, 0};
  setsockopt(peer.descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  peer.send(input);
  shutdown(peer.descriptor(), SHUT_WR);
  static_cast<void>(peer.receive_all());
}

// Whatever a caller sends, from the first byte, by which its protocol is told.
void server(std::string_view input) {
  say_and_hang_up(Socket::connect(Serving::get().server.address()), input);
}

// Whatever a server answers, in the protocol that the answer's first byte suggests, the call ends exactly
// once.
void client(std::string_view input) {
  static const Socket kListener = Socket::listen();
  const std::string address = fmt::format(
      "{}://{}", input.starts_with('\x1e') ? kNativeProtocol : kGrpcProtocol, kListener.address());
  Runtime runtime(Serving::settings());
  std::promise<void> ended;
  runtime.client<lab::LabClient>(address).Echo(
      1h, lab::Note(), [&ended](const Result<lab::Note>& /*reply*/) { ended.set_value(); });
  say_and_hang_up(kListener.accept(), input);
  std::future<void> end = ended.get_future();
  // After a drain it dials again.
  for (int redial = 0; end.wait_for(1ms) != std::future_status::ready; ++redial) {
    if (kListener.readable(0ms)) kListener.accept();
    require(redial < 10'000);
  }
  while (kListener.readable(0ms)) kListener.accept();
}

std::string native_stream() {
  std::string opening = test::request_bytes(3, "lab.Taps/Chat", "");
  opening[3] = wire::flag::kStream;
  return opening + test::frame_bytes({wire::FrameType::message, 0, 3, "\x10\x01"}) +
         test::frame_bytes({wire::FrameType::credit, 0, 3, "\0\1\0\0"s}) +
         test::frame_bytes({wire::FrameType::message, wire::flag::kEnd, 3, {}}) +
         test::frame_bytes({wire::FrameType::cancel, 0, 3, {}});
}

}  // namespace

std::vector<Target> connection_targets() {
  using namespace test;
  const std::string settings = http2_frame(NGHTTP2_SETTINGS, 0, 0);
  const std::string http2 = std::string(kHttp2Preface) + settings;
  const std::string zipped(detail::gzip("\x10\x01").view());
  const auto call = [](std::uint32_t stream, const char* method, const std::string& body,
                       const Headers& more = {}) {
    return headers_frames(stream, grpc_request(method, more)) + data_frames(stream, body, true);
  };
  const std::string answer = settings + headers_frames(1, {{":status", "200"},
                                                           {"content-type", "application/grpc"},
                                                           {"grpc-encoding", "gzip"}});
  const std::string http1 =
      "POST /lab.Lab/Echo HTTP/1.1\r\ncontent-type: application/json\r\nexpect: 100-continue\r\n"
      "transfer-encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"
      "POST /lab.Lab/Work HTTP/1.1\r\ncontent-type: application/proto\r\ncontent-length: 0\r\n\r\n"
      "GET /livez HTTP/1.0\r\n\r\n";
  return {
      {"server",
       server,
       {hello_bytes(false, wire::feature::kAll) + request_bytes(1, "lab.Lab/Echo", "\x10\x01") +
            native_stream() + request_bytes(5, "lab.Lab/Work", ""),
        http2 +
            call(1, "lab.Lab/Echo", grpc_message(zipped, 1), {{"grpc-encoding", "gzip"}, {"k-bin", "AA"}}) +
            call(3, "lab.Taps/Chat", grpc_message("") + grpc_message("")),
        http2 +
            call(1, "grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                 grpc_message("\x22\x07lab.Lab")) +
            call(3, "grpc.health.v1.Health/Check", grpc_message("")),
        http1, "\x16\x03\x01"}},
      {"client",
       client,
       {hello_bytes(true, wire::feature::kAll) + reply_bytes(1, "\x10\x01"),
        hello_bytes(true) + failure_bytes(1, unavailable("no")) +
            frame_bytes({wire::FrameType::drain, 0, 0, {}}),
        answer + data_frames(1, grpc_message(zipped, 1), false) +
            headers_frames(1, {{"grpc-status", "0"}}, true),
        answer + headers_frames(
                     1, {{"grpc-status", "5"}, {"grpc-message", "a%20b"}, {"grpc-status-details-bin", "CAU"}},
                     true)}},
  };
}

}  // namespace roost::fuzz
