#include "base/base64.h"
#include "base/random.h"
#include "support/eventually.h"
#include "support/http2_peer.h"
#include "support/lab.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

using namespace std::string_literals;
using ::testing::Contains;
using ::testing::Key;
using ::testing::Pair;

MATCHER_P2(HasStatus, code, text, "") {
  auto headers = arg.headers;
  *result_listener << "status " << headers["grpc-status"] << ": " << headers["grpc-message"];
  return headers["grpc-status"] == std::to_string(static_cast<int>(code)) &&
         headers["grpc-message"].find(text) != std::string::npos;
}

std::string message(const lab::Note& request) { return grpc_message(request.SerializeAsString()); }

std::string whole_call(std::uint32_t stream, const std::string& method, const lab::Note& request = {}) {
  return headers_frames(stream, grpc_request(method)) + data_frames(stream, message(request), true);
}

std::string window_update(std::uint32_t stream, std::uint32_t bytes) {
  return http2_frame(NGHTTP2_WINDOW_UPDATE, 0, stream, big_endian(bytes));
}

// Once it is answered, all that was sent before it has been read.
void ping(Http2Peer& peer) {
  peer.socket.send(http2_frame(NGHTTP2_PING, 0, 0, "12345678"));
  EXPECT_EQ(peer.await(NGHTTP2_PING).body, "12345678");
}

class GrpcServer : public ::testing::Test {
 protected:
  Http2Peer::Frame call(const char* method, const Headers& more = {},
                        const std::string& body = grpc_message("")) {
    return peer.call(grpc_request(method, more), body);
  }

  LabServer server;
  Http2Peer peer = Http2Peer::dial(server.server.address());
};

TEST_F(GrpcServer, SendsItsSettingsAfterThePrefaceAndUnderstandsAByteAtATime) {
  Http2Peer slow(Socket::connect(server.server.address()));
  for (const char byte : kHttp2Preface) slow.socket.send({&byte, 1});
  EXPECT_EQ(slow.next()->type, NGHTTP2_SETTINGS);
  for (const char byte :
       http2_frame(NGHTTP2_SETTINGS, 0, 0) + whole_call(1, "lab.Lab/Inflate", note("", 3))) {
    slow.socket.send({&byte, 1});
  }
  EXPECT_EQ(slow.answer(1).body, message(note("xxx")));
}

TEST_F(GrpcServer, AnErrorIsOneFrameOfTrailersAndAnEmptyReplyIsStillAMessage) {
  peer.socket.send(whole_call(peer.new_stream(), "lab.Lab/Ecko"));
  const auto only = peer.await(NGHTTP2_HEADERS);
  EXPECT_TRUE(only.ends_stream());
  EXPECT_THAT(
      only.headers,
      ElementsAre(Pair(":status", "200"), Pair("content-type", "application/grpc"),
                  Pair("grpc-message", "lab.Lab has no method 'Ecko' on this server; did you mean Echo?"),
                  Pair("grpc-status", "12")));
  const auto empty = call("lab.Lab/Work");
  EXPECT_THAT(empty, HasStatus(Code::ok, ""));
  EXPECT_EQ(empty.body, grpc_message(""));
}

TEST_F(GrpcServer, TakesEveryLegalFormOfTimeoutBinaryValueAndEncoding) {
  const std::map<std::string, Duration> timeouts{{"99999999u", 100s}, {"9999999m", 10'000s},
                                                 {"100S", 100s},      {"100M", 100min},
                                                 {"100H", 100h},      {"99999999H", kLongestWait}};
  for (const auto& [text, timeout] : timeouts) {
    lab::Note reply;
    ASSERT_TRUE(reply.ParseFromString(call("lab.Lab/Echo", {{"grpc-timeout", text}}).body.substr(5)));
    EXPECT_TRUE(reply.remaining_ms() <= timeout / 1ms && reply.remaining_ms() > (timeout - kPatience) / 1ms)
        << text;
  }
  EXPECT_THAT(call("lab.Lab/Sleep", {{"grpc-timeout", "20000000n"}}, message(note("", 3'600'000))),
              HasStatus(Code::deadline_exceeded, ""));
  EXPECT_THAT(
      call("lab.Lab/Mirror",
           {{"a-bin", "q6s="}, {"b-bin", "q6s"}, {"odd!", "left out"}, {"cookie", "\xc3\xa9"}})
          .headers,
      ::testing::IsSupersetOf({Pair("a-bin", "q6s"), Pair("b-bin", "q6s"), Pair("grpc-status", "0")}));
  const std::string packed = grpc_message(detail::gzip(note("", 3).SerializeAsString()).view(), 1);
  EXPECT_EQ(call("lab.Lab/Inflate", {{"grpc-encoding", "gzip"}}, packed).body, message(note("xxx")));
  EXPECT_THAT(call("lab.Lab/Work", {{"grpc-encoding", "identity"}}), HasStatus(Code::ok, ""));
}

TEST_F(GrpcServer, ABadRequestFailsAloneAndSaysWhy) {
  EXPECT_THAT(call("lab.Lab/Echo", {{"grpc-timeout", "123456789S"}}),
              HasStatus(Code::invalid_argument, "is malformed"));
  EXPECT_THAT(call("lab.Lab/Echo", {{"key-bin", "!"}}), HasStatus(Code::invalid_argument, "is not base64"));
  EXPECT_THAT(call("lab.Lab/Echo", {{"big", std::string(20'000, 'x')}}),
              HasStatus(Code::resource_exhausted, "over the limit of 16384"));
  EXPECT_THAT(call("lab.Lab/Echo", {{"a", std::string(40'000, 'x')}, {"b", std::string(40'000, 'x')}}),
              HasStatus(Code::resource_exhausted, "over the limit of 65536"));
  const auto unknown = call("lab.Lab/Echo", {{"grpc-encoding", "snappy"}});
  EXPECT_THAT(unknown, HasStatus(Code::unimplemented, "not supported: use gzip or identity"));
  EXPECT_THAT(unknown.headers, Contains(Pair("grpc-accept-encoding", "identity,gzip")));
  EXPECT_THAT(call("lab.Lab/Echo", {}, grpc_message("", 1)),
              HasStatus(Code::internal, "grpc-encoding is not gzip"));
  EXPECT_THAT(call("lab.Lab/Echo", {{"grpc-encoding", "gzip"}},
                   grpc_message(detail::gzip(std::string(17 << 20, '\0')).view(), 1)),
              HasStatus(Code::resource_exhausted, "inflates to over"));
  EXPECT_THAT(call("lab.Lab/Echo", {}, "\0\xff\xff\xff\xff"s),
              HasStatus(Code::resource_exhausted, "4294967295 bytes is over the server's limit"));
  EXPECT_THAT(call("lab.Lab/Echo", {}, message(note("cut")).substr(0, 7)),
              HasStatus(Code::internal, "cut short"));
  EXPECT_THAT(call("lab.Lab/Echo", {}, grpc_message("", 2)), HasStatus(Code::internal, "unknown flags"));
  EXPECT_EQ(server.bench.entered, 0);
  EXPECT_THAT(call("lab.Lab/Echo"), HasStatus(Code::ok, ""));
}

TEST_F(GrpcServer, AValueWithSpacesAroundItIsTaken) {
  EXPECT_THAT(call("lab.Lab/Mirror", {{"key", " value "}}).headers, Contains(Pair("key", "value")));
}

TEST_F(GrpcServer, OnlyGrpcsOwnHeaderSaysHowMessagesAreCompressed) {
  const std::string packed = grpc_message(detail::gzip("").view(), 1);
  EXPECT_THAT(call("lab.Lab/Echo", {{"grpc-encoding", "gzip"}, {"content-encoding", "identity"}}, packed),
              HasStatus(Code::ok, ""));
  EXPECT_THAT(call("lab.Lab/Echo", {{"content-encoding", "gzip"}}, packed), HasStatus(Code::internal, ""));
}

TEST_F(GrpcServer, DetailsGoOnlyWithAnErrorOfTheirOwnCode) {
  const std::string key = "grpc-status-details-bin";
  const Headers of_not_found{{key, to_base64("\x08\x05")}};
  const auto trailers = [&](const lab::Note& request) {
    return call("lab.Lab/Mirror", of_not_found, message(request)).headers;
  };
  EXPECT_THAT(trailers(note("", 5)), Contains(of_not_found[0]));
  EXPECT_THAT(trailers(note("", 0)), Not(Contains(Key(key))));
  EXPECT_THAT(trailers(note("", 7)), Not(Contains(Key(key))));
  EXPECT_THAT(from_base64(trailers(note("detail", 7))[key]).value_or(""), HasSubstr("lab.Note"));
}

TEST_F(GrpcServer, AFailureTellsItsTraceToACallerThatSentNone) {
  const std::string trace = call("lab.Lab/Throw", {}, message(note("spanner"))).headers["roost-trace"];
  ASSERT_EQ(trace.size(), 32U);
  EXPECT_THAT(server.log.lines_with("spanner"), ElementsAre(HasSubstr(trace)));
  EXPECT_THAT(
      call("lab.Lab/Throw", {{"traceparent", fmt::format("00-{}-00000000000000aa-00", trace)}}).headers,
      Not(Contains(Key("roost-trace"))));
}

TEST_F(GrpcServer, AfterItsCallersGoawayItFinishesTheCallsAndCloses) {
  peer.socket.send(whole_call(1, "lab.Lab/Block") + http2_frame(NGHTTP2_GOAWAY, 0, 0, std::string(8, '\0')));
  ping(peer);
  server.bench.released = true;
  EXPECT_THAT(peer.answer(1), HasStatus(Code::ok, ""));
  EXPECT_EQ(peer.await(NGHTTP2_GOAWAY).number(1), NGHTTP2_NO_ERROR);
  EXPECT_FALSE(peer.next());
}

TEST_F(GrpcServer, AGoawayThatComesWithThePrefaceLosesNoCall) {
  Http2Peer hasty(Socket::connect(server.server.address()));
  hasty.socket.send(std::string(kHttp2Preface) + http2_frame(NGHTTP2_SETTINGS, 0, 0) +
                    whole_call(1, "lab.Lab/Inflate", note("", 3)) +
                    http2_frame(NGHTTP2_GOAWAY, 0, 0, std::string(8, '\0')));
  EXPECT_EQ(hasty.answer(1).body, message(note("xxx")));
  EXPECT_EQ(hasty.await(NGHTTP2_GOAWAY).number(1), NGHTTP2_NO_ERROR);
  EXPECT_FALSE(hasty.next());
}

TEST_F(GrpcServer, AWatchOfAnUnknownServiceIsToldSoEvenInADrain) {
  peer.socket.send(headers_frames(1, grpc_request("grpc.health.v1.Health/Watch")));
  ping(peer);
  auto stopped = std::async(std::launch::async, [&] { return server.server.stop(); });
  peer.await(NGHTTP2_GOAWAY);
  peer.socket.send(data_frames(1, grpc_message("\x0a\x04none"), true));
  EXPECT_EQ(peer.answer(1).body, grpc_message("\x08\x03"));
  peer.socket.close();
}

TEST_F(GrpcServer, ACallerThatIsStillSendingIsToldToStop) {
  peer.socket.send(headers_frames(1, grpc_request("lab.Lab/Nope")));
  EXPECT_THAT(peer.answer(1), HasStatus(Code::unimplemented, ""));
  EXPECT_EQ(peer.await(NGHTTP2_RST_STREAM).number(), NGHTTP2_NO_ERROR);
}

TEST_F(GrpcServer, ARequestThatNeverEndsIsAnsweredAtItsDeadline) {
  peer.socket.send(headers_frames(1, grpc_request("lab.Lab/Echo", {{"grpc-timeout", "20m"}})));
  EXPECT_THAT(peer.answer(1), HasStatus(Code::deadline_exceeded, "the rest of the request did not come"));
}

TEST_F(GrpcServer, APlainCallerIsToldToContinueOrRefusedByItsHeadAndResetOnlyLater) {
  const auto head = [](const char* size) {
    return Headers{{":method", "POST"},
                   {":scheme", "http"},
                   {":path", "/lab.Lab/Work"},
                   {":authority", "lab"},
                   {"content-type", "application/json"},
                   {"expect", "100-continue"},
                   {"content-length", size}};
  };
  peer.socket.send(headers_frames(1, head("2")));
  EXPECT_THAT(peer.await(NGHTTP2_HEADERS).headers, ElementsAre(Pair(":status", "100")));
  peer.socket.send(data_frames(1, "{}", true));
  EXPECT_EQ(peer.answer(1).body, "{}");
  peer.socket.send(headers_frames(3, head("1000000000")));
  EXPECT_THAT(peer.answer(3).headers, Contains(Pair(":status", "413")));
  EXPECT_EQ(peer.await(NGHTTP2_RST_STREAM).number(), NGHTTP2_NO_ERROR);
}

TEST_F(GrpcServer, SendsNoMoreThanItHasCreditFor) {
  peer.socket.send(whole_call(1, "lab.Lab/Inflate", note("", 1 << 20)));
  std::size_t received = 0;
  while (received < 65'535) received += peer.await(NGHTTP2_DATA).body.size();
  peer.socket.send(http2_frame(NGHTTP2_PING, 0, 0, "12345678"));
  EXPECT_EQ(peer.next()->type, NGHTTP2_PING);
  peer.socket.send(window_update(0, 1 << 20) + window_update(1, 1 << 20));
  EXPECT_EQ(received + peer.answer(1).body.size(), message(note(std::string(1 << 20, 'x'))).size());
}

TEST_F(GrpcServer, ThousandsOfCallsCancelledMidBodyLeaveTheConnectionItsCredit) {
  const std::string half = fmt::format("{}{}{:200000}", '\0', big_endian(400'000), ' ');
  // More in all than the connection's window, and a part of it after its stream has been refused.
  for (int count = 0; count < 6000; ++count) {
    const std::uint32_t stream = peer.new_stream();
    ASSERT_TRUE(peer.socket.send(
        headers_frames(stream, grpc_request(count % 2 == 0 ? "lab.Lab/Echo" : "lab.Lab/Nope")) +
        data_frames(stream, half, false) +
        http2_frame(NGHTTP2_RST_STREAM, 0, stream, big_endian(NGHTTP2_CANCEL))));
    if (count % 500 == 0) ping(peer);
  }
  EXPECT_THAT(call("lab.Lab/Echo"), HasStatus(Code::ok, ""));
  EXPECT_EQ(server.bench.entered, 1);
}

TEST_F(GrpcServer, LargeMessagesTakeTurnsAtTheConnectionsRoom) {
  const std::string announcement = fmt::format("{}{}", '\0', big_endian(15 << 20));
  for (std::uint32_t stream = 1; stream <= 11; stream += 2) {
    peer.socket.send(headers_frames(stream, grpc_request("lab.Lab/Echo")) +
                     data_frames(stream, announcement, false));
  }
  const auto next_granted = [&] {
    std::uint32_t stream = 0;
    while (stream == 0) stream = peer.await(NGHTTP2_WINDOW_UPDATE).stream;
    return stream;
  };
  EXPECT_THAT((std::array{next_granted(), next_granted(), next_granted(), next_granted()}),
              ElementsAre(1, 3, 5, 7));
  peer.socket.send(http2_frame(NGHTTP2_PING, 0, 0, "12345678"));
  EXPECT_EQ(peer.next()->type, NGHTTP2_PING);
  peer.socket.send(http2_frame(NGHTTP2_RST_STREAM, 0, 3, big_endian(NGHTTP2_CANCEL)));
  EXPECT_EQ(next_granted(), 9U);
}

TEST_F(GrpcServer, LargeFramesArriveWholeHoweverTheyAreCutPaddedAndMixed) {
  Random random(7);
  Http2Peer roomy = Http2Peer::dial(server.server.address(), "\0\x04"s + big_endian(1 << 20));
  roomy.socket.send(window_update(0, 1 << 30));
  for (int round = 0; round < 30; ++round) {
    std::string text(70'000 + random.below(180'000), ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random.below(26));
    const std::string body = message(note(text));
    const std::uint32_t stream = roomy.new_stream();
    std::string bytes = headers_frames(stream, grpc_request("lab.Lab/Echo"));
    for (std::size_t start = 0, size = 0; start < body.size(); start += size) {
      size = 1 + random.below(150'000);
      const std::string part = body.substr(start, size);
      bytes += random.below(4) == 0
                   ? http2_frame(NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, stream, "\x02" + part + "\0\0"s)
                   : http2_frame(NGHTTP2_DATA, 0, stream, part);
      bytes += headers_frames(roomy.new_stream(), grpc_request("lab.Lab/Nope"), true);
    }
    bytes += http2_frame(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, stream);
    for (std::size_t start = 0, size = 0; start < bytes.size(); start += size) {
      size = 1 + random.below(std::size_t{1} << random.below(18));
      roomy.socket.send(std::string_view(bytes).substr(start, size));
    }
    ASSERT_TRUE(roomy.answer(stream).body.find(text) != std::string::npos) << "in round " << round;
  }
}

TEST_F(GrpcServer, ACallThatEndsInTheMiddleOfALargeFrameLeavesTheConnectionUsable) {
  const std::uint32_t stream = peer.new_stream();
  const std::string frame = http2_frame(NGHTTP2_DATA, 0, stream, message(note(std::string(200'000, 'x'))));
  peer.socket.send(headers_frames(stream, grpc_request("lab.Lab/Echo", {{"grpc-timeout", "200m"}})) +
                   frame.substr(0, 100'000));
  EXPECT_THAT(peer.answer(stream), HasStatus(Code::deadline_exceeded, ""));
  peer.socket.send(frame.substr(100'000));
  EXPECT_EQ(call("lab.Lab/Inflate", {}, message(note("", 3))).body, message(note("xxx")));
}

TEST_F(GrpcServer, HandlersWaitWhileACallerLeavesTooManyRepliesUnread) {
  for (int count = 0; count < 60; ++count) {
    peer.socket.send(whole_call(peer.new_stream(), "lab.Lab/Inflate", note("", 1 << 20)));
  }
  ASSERT_TRUE(eventually([&] { return server.bench.entered >= 32; }));
  ping(peer);
  EXPECT_LT(server.bench.entered, 35);
  std::string credit = window_update(0, 1 << 30);
  for (std::uint32_t stream = 1; stream < 120; stream += 2) credit += window_update(stream, 2 << 20);
  peer.socket.send(credit);
  for (int ended = 0; ended < 60;) ended += peer.await(NGHTTP2_HEADERS).ends_stream() ? 1 : 0;
  EXPECT_EQ(server.bench.entered, 60);
}

TEST_F(GrpcServer, AnswersAnyNumberOfPingsDuringALongCall) {
  peer.socket.send(whole_call(1, "lab.Lab/Block"));
  for (int count = 0; count < 2000; ++count) ping(peer);
  server.bench.released = true;
  EXPECT_THAT(peer.answer(1), HasStatus(Code::ok, ""));
}

TEST_F(GrpcServer, DrainsInTwoStepsSoThatEachCallFinishesOrIsSafeToRepeat) {
  peer.socket.send(whole_call(1, "lab.Lab/Block"));
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  auto stopped = std::async(std::launch::async, [&] { return server.server.stop(); });
  const auto notice = peer.await(NGHTTP2_GOAWAY);
  EXPECT_EQ(notice.number(), 0x7fffffffU);
  const auto asked = peer.await(NGHTTP2_PING);
  peer.socket.send(whole_call(3, "lab.Lab/Echo"));
  EXPECT_THAT(peer.answer(3), HasStatus(Code::ok, ""));
  peer.socket.send(http2_frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, asked.body));
  const auto last = peer.await(NGHTTP2_GOAWAY);
  EXPECT_THAT((std::array{last.number(0), last.number(1)}), ElementsAre(3, NGHTTP2_NO_ERROR));
  peer.socket.send(whole_call(5, "lab.Lab/Echo"));
  server.bench.released = true;
  EXPECT_THAT(peer.answer(1), HasStatus(Code::ok, ""));
  EXPECT_FALSE(peer.next());
  EXPECT_THAT(stopped.get(), Succeeds());
  EXPECT_EQ(server.bench.entered, 2);
}

TEST_F(GrpcServer, ACallerThatNeverAnswersDoesNotHoldUpADrain) {
  ping(peer);
  EXPECT_THAT(server.server.stop(), Succeeds());
}

TEST_F(GrpcServer, ABreachOfHttp2EndsOnlyThatConnectionWithOneLogLine) {
  std::string streams;
  for (std::uint32_t stream = 1; stream < 2100; stream += 2) {
    streams += headers_frames(stream, grpc_request("lab.Lab/Echo"));
  }
  const std::vector<std::pair<std::string, const char*>> breaches{
      {streams, "max concurrent streams exceeded"},
      {headers_frames(1, grpc_request("lab.Lab/Echo", Headers(20'000, {"name", "value"}))), "CONTINUATION"},
      {http2_frame(NGHTTP2_DATA, 0, 0, "x"), "PROTOCOL_ERROR"},
  };
  for (const auto& breach : breaches) {
    const Http2Peer bad = Http2Peer::dial(server.server.address());
    bad.socket.send(breach.first);
    bad.socket.receive_all();
    EXPECT_THAT(server.log.lines_with(bad.socket.address()), ElementsAre(HasSubstr(breach.second)));
  }
  EXPECT_THAT(call("lab.Lab/Echo"), HasStatus(Code::ok, ""));
}

}  // namespace
}  // namespace roost::test
