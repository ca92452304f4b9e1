#include <dlfcn.h>

#include <cstring>

#include "base/base64.h"
#include "call/error_details.h"
#include "support/eventually.h"
#include "support/http2_peer.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/relay.h"

namespace {

// Where the ids of the next connection's streams start.
std::atomic<std::int32_t> first_stream_id = 1;

}  // namespace

// Takes the place of nghttp2's.
extern "C" int nghttp2_session_client_new2(nghttp2_session** session_ptr,
                                           const nghttp2_session_callbacks* callbacks, void* user_data,
                                           const nghttp2_option* option) {
  decltype(&nghttp2_session_client_new2) next = nullptr;
  void* const symbol = dlsym(RTLD_NEXT, "nghttp2_session_client_new2");
  std::memcpy(&next, &symbol, sizeof next);
  const int failure = next(session_ptr, callbacks, user_data, option);
  return failure != 0 ? failure
                      : nghttp2_session_set_next_stream_id(*session_ptr, first_stream_id.exchange(1));
}

namespace roost::test {
namespace {

using namespace std::string_literals;

Headers grpc_head(const Headers& more = {}) {
  Headers headers{{":status", "200"}, {"content-type", "application/grpc"}};
  headers.insert(headers.end(), more.begin(), more.end());
  return headers;
}

std::string reply(std::uint32_t stream,
                  const std::string& body = grpc_message(note("served").SerializeAsString())) {
  return headers_frames(stream, grpc_head()) + data_frames(stream, body, false) +
         headers_frames(stream, {{"grpc-status", "0"}}, true);
}

std::string reset(std::uint32_t stream, std::uint32_t code) {
  return http2_frame(NGHTTP2_RST_STREAM, 0, stream, big_endian(code));
}

std::string goaway(std::uint32_t last, std::uint32_t code = NGHTTP2_NO_ERROR, const std::string& text = {}) {
  return http2_frame(NGHTTP2_GOAWAY, 0, 0, big_endian(last) + big_endian(code) + text);
}

class GrpcClient : public ::testing::Test {
 protected:
  Pending start(const CallOptions& options = {}) {
    Pending call;
    lab.Echo(options, note(""), call.callback());
    return call;
  }

  auto start_stream() {
    return caller.runtime.method("any.Service/Method", "grpc://" + listener.address()).blocking().stream();
  }

  // The outcome of a call that a new server answers with these bytes.
  Result<lab::Note> answered(const std::string& bytes) {
    const Pending call = start();
    Http2Peer peer = Http2Peer::accept(listener);
    peer.answer(1);
    peer.socket.send(bytes);
    return call.get();
  }

  Socket listener = Socket::listen();
  Node caller;
  lab::LabClient lab = caller.lab("grpc://" + listener.address());
};

TEST_F(GrpcClient, SendsAWellFormedRequest) {
  const Pending call = start(CallOptions(1000h).metadata("key-bin", "\xab\xab").metadata("spaced", " a b "));
  Http2Peer peer = Http2Peer::accept(listener);
  const auto request = peer.answer(1);
  using ::testing::Pair;
  EXPECT_THAT(
      request.headers,
      ElementsAre(Pair(":authority", listener.address()), Pair(":method", "POST"),
                  Pair(":path", "/lab.Lab/Echo"), Pair(":scheme", "http"),
                  Pair("content-type", "application/grpc"), Pair("grpc-accept-encoding", "identity,gzip"),
                  Pair("grpc-timeout", ::testing::MatchesRegex("3[56][0-9]{5}S")), Pair("key-bin", "q6s"),
                  Pair("spaced", "a b"), Pair("te", "trailers"),
                  Pair("traceparent", ::testing::MatchesRegex("00-[0-9a-f]{32}-[0-9a-f]{16}-00"))));
  EXPECT_EQ(request.body, grpc_message(""));
}

TEST_F(GrpcClient, ASentCallMayHaveRunUnlessItsStreamWasRefused) {
  const auto may_have = [](Code code, const char* text) {
    return ::testing::Matcher<const Result<lab::Note>&>(CallFails(code, Execution::may_have_run, text));
  };
  const std::vector<std::pair<std::string, ::testing::Matcher<const Result<lab::Note>&>>> answers{
      {reset(1, NGHTTP2_REFUSED_STREAM),
       CallFails(Code::unavailable, Execution::did_not_run, "refused the stream")},
      {reset(3, NGHTTP2_CANCEL), may_have(Code::cancelled, "was reset: CANCEL")},
      {reset(5, NGHTTP2_NO_ERROR), may_have(Code::internal, "was reset")},
      {headers_frames(7, grpc_head({{"grpc-status", "14"}, {"grpc-message", "50%25 %zz"}}), true),
       may_have(Code::unavailable, "50% %zz")},
      {headers_frames(9, grpc_head({{"grpc-status", "999"}}), true), may_have(Code::unknown, "")},
      {headers_frames(11, {{":status", "503"}}) + data_frames(11, "<html>", true),
       may_have(Code::unavailable, "HTTP status 503, and not in gRPC")},
      {headers_frames(13, grpc_head()) + data_frames(13, grpc_message(""), true),
       may_have(Code::unknown, "without a gRPC status")},
      {reply(15, grpc_message("cut").substr(0, 6)), may_have(Code::internal, "cut short")},
      {reply(17, "\0\xff\xff\xff\xff"s), may_have(Code::resource_exhausted, "over the caller's limit")},
      {headers_frames(19, {{":status", "100"}}) + reply(19), Succeeds()},
      {headers_frames(21, grpc_head()) + reset(21, NGHTTP2_REFUSED_STREAM),
       may_have(Code::unavailable, "was reset")},
      {goaway(23, NGHTTP2_ENHANCE_YOUR_CALM, "too_many_pings"),
       may_have(Code::unavailable, "the peer closed it: too_many_pings")},
  };
  std::optional<Http2Peer> peer;
  for (const auto& [bytes, outcome] : answers) {
    const Pending call = start();
    if (!peer) peer = Http2Peer::accept(listener);
    peer->await(NGHTTP2_DATA);
    peer->socket.send(bytes);
    EXPECT_THAT(call.get(), outcome);
  }
}

TEST_F(GrpcClient, TheTimeoutComesFirstAndMetadataLast) {
  const Pending call = start(CallOptions().gzip(true).metadata("key", "value"));
  EXPECT_THAT(Http2Peer::accept(listener).await(NGHTTP2_HEADERS).names,
              ElementsAre(":method", ":scheme", ":path", ":authority", "grpc-timeout", "content-type", "te",
                          "grpc-accept-encoding", "grpc-encoding", "traceparent", "key"));
}

TEST_F(GrpcClient, AStatusWhoseTextEndsInASpaceArrives) {
  EXPECT_THAT(
      answered(headers_frames(1, grpc_head({{"grpc-status", "5"}, {"grpc-message", "no user "}}), true)),
      Fails(Code::not_found, "no user "));
}

TEST_F(GrpcClient, AnInformationalHeadIsSkippedWhole) {
  const auto outcome = answered(headers_frames(1, {{":status", "103"}, {"link", "</a.css>"}}) + reply(1));
  EXPECT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.metadata().entries(), IsEmpty());
}

TEST_F(GrpcClient, MetadataThatCannotBeReadIsNotBlamedOnTheCallersArgument) {
  EXPECT_THAT(
      answered(headers_frames(1, grpc_head({{"key-bin", "!"}})) + data_frames(1, grpc_message(""), false) +
               headers_frames(1, {{"grpc-status", "0"}}, true)),
      Fails(Code::internal, "'key-bin' is not base64"));
}

TEST_F(GrpcClient, DetailsThatContradictTheStatusAreNotBelieved) {
  Metadata packed;
  const Error other = detail::pack_details(not_found("").with_detail(note("a")), packed);
  const auto outcome = answered(headers_frames(
      1,
      grpc_head({{"grpc-status", "7"}, {"grpc-status-details-bin", to_base64(packed.entries()[0].second)}}),
      true));
  ASSERT_THAT(outcome, Fails(Code::permission_denied, ""));
  EXPECT_THAT(outcome.error().details(), IsEmpty());
}

TEST_F(GrpcClient, AGrpcStatusCountsOverTheHttpStatusHoweverLateItComes) {
  const Pending call = start();
  Http2Peer peer = Http2Peer::accept(listener);
  peer.answer(1);
  peer.socket.send(headers_frames(1, {{":status", "503"}}) + data_frames(1, "<html>", false) +
                   http2_frame(NGHTTP2_PING, 0, 0, "12345678"));
  peer.await(NGHTTP2_PING);
  peer.socket.send(headers_frames(1, {{"grpc-status", "7"}}, true));
  EXPECT_THAT(call.get(), Fails(Code::permission_denied, ""));
}

TEST_F(GrpcClient, ALongPageThatIsNotGrpcIsNotWaitedOut) {
  EXPECT_THAT(
      answered(headers_frames(1, {{":status", "404"}}) + data_frames(1, std::string(200'000, 'x'), false)),
      Fails(Code::unimplemented, "HTTP status 404"));
}

TEST_F(GrpcClient, AStreamThatFailsWithinAMessageHasItsServersStatus) {
  const auto stream = start_stream();
  Http2Peer peer = Http2Peer::accept(listener);
  peer.await(NGHTTP2_HEADERS);
  peer.socket.send(headers_frames(1, grpc_head()) +
                   data_frames(1, grpc_message("whole") + grpc_message("cut").substr(0, 6), false) +
                   headers_frames(1, {{"grpc-status", "14"}, {"grpc-message", "going"}}, true));
  EXPECT_EQ(stream.read(), "whole");
  EXPECT_THAT(stream.finish(), Fails(Code::unavailable, "going"));
}

TEST_F(GrpcClient, AStreamThatTheServerEndsFirstIsResetWithoutAnError) {
  const auto stream = start_stream();
  Http2Peer peer = Http2Peer::accept(listener);
  peer.await(NGHTTP2_HEADERS);
  peer.socket.send(headers_frames(1, grpc_head({{"grpc-status", "0"}}), true));
  EXPECT_EQ(peer.await(NGHTTP2_RST_STREAM).number(), NGHTTP2_NO_ERROR);
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_F(GrpcClient, ACallPastAGoawayIsMadeAgainOnANewConnectionAndTheRestFinish) {
  const std::array calls{start(), start()};
  Http2Peer old = Http2Peer::accept(listener);
  old.answer(3);
  old.socket.send(goaway(1));
  Http2Peer fresh = Http2Peer::accept(listener);
  fresh.answer(1);
  fresh.socket.send(reply(1));
  EXPECT_EQ(calls[1].get()->text(), "served");
  EXPECT_FALSE(calls[0].done());
  old.socket.send(reply(1));
  EXPECT_EQ(calls[0].get()->text(), "served");
  while (const auto frame = old.next()) EXPECT_NE(frame->type, NGHTTP2_HEADERS);
}

TEST_F(GrpcClient, ACallPastAGoawayThatNamesAFaultDidNotRunAndIsToldTheFault) {
  const Pending call = start();
  Http2Peer peer = Http2Peer::accept(listener);
  peer.answer(1);
  peer.socket.send(goaway(0, NGHTTP2_ENHANCE_YOUR_CALM, "calm down"));
  EXPECT_THAT(call.get(), CallFails(Code::unavailable, Execution::did_not_run, "calm down"));
  EXPECT_EQ(call.get().error().attempts().size(), 1U);
}

TEST_F(GrpcClient, PastTheServersStreamsACallWaitsUnsentAndATimeoutFreesItsStream) {
  const Pending first = start(1s);
  Http2Peer peer = Http2Peer::accept(listener, "\0\x03"s + big_endian(1));
  peer.answer(1);
  EXPECT_THAT(start(20ms).get(),
              CallFails(Code::deadline_exceeded, Execution::did_not_run, "before it could be sent"));
  const std::array later{start(), start()};
  EXPECT_EQ(peer.await(NGHTTP2_RST_STREAM).stream, 1U);
  peer.answer(3);
  peer.socket.close();
  EXPECT_THAT(later[0].get(), CallFails(Code::unavailable, Execution::may_have_run, ""));
  EXPECT_THAT(later[1].get(), CallFails(Code::unavailable, Execution::did_not_run, ""));
}

TEST_F(GrpcClient, AStreamThatHasComeWholeOutlivesItsConnection) {
  const auto stream = start_stream();
  Http2Peer peer = Http2Peer::accept(listener);
  peer.await(NGHTTP2_HEADERS);
  const std::string message = grpc_message(std::string(100'000, 'x'));
  peer.socket.send(headers_frames(1, grpc_head()));
  // The last two are more than its reader has asked for.
  for (std::size_t sent = 0, credit = 256 << 10; sent < 5; ++sent, credit -= message.size()) {
    while (credit < message.size()) {
      if (const auto update = peer.await(NGHTTP2_WINDOW_UPDATE); update.stream == 1) {
        credit += update.number();
      }
    }
    peer.socket.send(data_frames(1, message, false));
  }
  peer.socket.send(headers_frames(1, {{"grpc-status", "0"}}, true) + goaway(1, NGHTTP2_CANCEL));
  peer.socket.receive_all();
  int count = 0;
  while (stream.read()) ++count;
  EXPECT_EQ(count, 5);
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_F(GrpcClient, AServerOfAnotherProtocolIsNamedAsSuchEitherWayRound) {
  const Pending call = start();
  const Socket http = listener.accept();
  http.send("HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_THAT(call.get(), CallFails(Code::unavailable, Execution::did_not_run, "HTTP/2"));
  const Pending native;
  caller.lab(listener.address()).Echo(note(""), native.callback());
  const Socket grpc = listener.accept();
  grpc.send(http2_frame(NGHTTP2_SETTINGS, 0, 0));
  EXPECT_THAT(native.get(),
              CallFails(Code::unavailable, Execution::did_not_run, "put grpc:// before its address"));
  EXPECT_THAT(caller.lab("https://example.test:1").blocking().Echo(note("")),
              Fails(Code::invalid_argument, "only grpc:// or roost://"));
}

TEST_F(GrpcClient, AServerThatReadsNothingIsGivenUpWithoutAPing) {
  Settings settings = patient_settings();
  settings.connection.ping_after = settings.connection.ping_timeout = 250ms;
  Node hasty(settings);
  const Pending call;
  hasty.lab("grpc://" + listener.address()).Echo(note(std::string(15 << 20, 'x')), call.callback());
  const Http2Peer deaf = Http2Peer::accept(listener, "\0\x04"s + big_endian(1 << 30));
  deaf.socket.send(http2_frame(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(1 << 30)));
  EXPECT_THAT(call.get(), CallFails(Code::unavailable, Execution::may_have_run, "ended"));
}

TEST(GrpcStreamIds, WhenTheyRunOutCallsGoOnOverANewConnection) {
  const LabServer server;
  for (const std::size_t at_once : {1U, 10U}) {
    const Relay relay(server.server.address());
    Node caller;
    const auto lab = caller.lab("grpc://" + relay.address());
    first_stream_id = std::numeric_limits<std::int32_t>::max() - 6;
    for (std::size_t made = 0; made < 10; made += at_once) {
      const std::vector<Pending> calls(at_once);
      for (std::size_t index = 0; index < at_once; ++index) {
        lab.Echo(note(std::to_string(index)), calls[index].callback());
      }
      for (std::size_t index = 0; index < at_once; ++index) {
        ASSERT_THAT(calls[index].get(), Succeeds());
        EXPECT_EQ(calls[index].get()->text(), std::to_string(index));
      }
    }
    EXPECT_EQ(relay.connections_made(), 2U);
  }
  EXPECT_EQ(server.bench.entered, 20);
}

TEST(ProtocolChoice, IsNativeBetweenRoostPeersUnlessTheClientPrefersGrpc) {
  const auto registry = make_memory_registry();
  const LabServer server(patient_settings(), registry);
  Settings settings = patient_settings();
  EXPECT_THAT(Node(settings, registry).lab().oneway().blocking().Echo(note("")), Succeeds());
  settings.client.protocol = ClientSettings::Protocol::grpc;
  EXPECT_THAT(Node(settings, registry).lab().oneway().blocking().Echo(note("")),
              Fails(Code::unimplemented, "need the Roost protocol"));
  EXPECT_THAT(Node(settings).lab("roost://" + server.address()).oneway().blocking().Echo(note("")),
              Succeeds());
}

}  // namespace
}  // namespace roost::test
