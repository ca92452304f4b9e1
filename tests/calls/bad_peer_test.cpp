#include <netinet/in.h>
#include <sys/ioctl.h>

#include <filesystem>

#include "support/eventually.h"
#include "support/http2_peer.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

using namespace std::string_literals;
using wire::FrameType;

struct Breach {
  std::string name;
  bool after_handshake;
  std::string bytes;
  std::string cause;
};

void PrintTo(const Breach& breach, std::ostream* out) { *out << breach.name; }

std::string patched(std::string frame, std::size_t at, const std::string& bytes) {
  return frame.replace(at, bytes.size(), bytes);
}

std::vector<Breach> breaches() {
  const std::string request = request_bytes(1, "lab.Lab/Echo", "");
  const std::string waits = request_bytes(1, "lab.Lab/Sleep", note("", 3'600'000).SerializeAsString());
  return {
      {"Unknown", false, "hello?", "not the Roost protocol"},
      {"BadHttp", false, "SSH-2.0-client\r\n\r\n", "malformed HTTP request"},
      {"Tls", false, "\x16\x03\x01", "does not speak TLS"},
      {"WrongVersionAtFirst", false, patched(hello_bytes(false), 1, "\x09"), "wrong protocol version 9"},
      {"NoHello", false, request, "REQUEST frame before HELLO"},
      {"ShortHello", false, frame_bytes({FrameType::hello, 0, 0, "abc"}), "malformed HELLO"},
      {"WrongVersionLater", true, patched(request, 1, "\x02"), "wrong protocol version 2"},
      {"HugeLength", true, patched(request, 4, "\xff\xff\xff\xff"),
       "oversized REQUEST frame: 4294967295 bytes"},
      {"UnknownType", true, patched(request, 2, "\x7f"), "unknown type 127"},
      {"MethodPastTheEnd", true, patched(request, 49, "\xff\0"s), "malformed REQUEST"},
      {"MethodTooLong", true, request_bytes(1, std::string(1025, 'm'), ""), "malformed REQUEST"},
      {"IdInUse", true, waits + waits, "its id is in use"},
      {"IdOfTheOtherSide", true, request_bytes(2, "lab.Lab/Echo", ""), "belongs to the other side"},
      {"MetadataPastTheEnd", true, patched(request, 3, "\x02"), "bad metadata"},
      {"SecondHello", true, hello_bytes(false), "unexpected HELLO"},
      {"FeatureNotNegotiated", true, frame_bytes({FrameType::chunk, 0, 1, {}}), "not negotiated"},
  };
}

class BadClient : public ::testing::TestWithParam<Breach> {};

TEST_P(BadClient, LosesOnlyItsOwnConnectionWithOneLogLine) {
  LabServer server;
  Node bystander;
  const Pending in_flight;
  bystander.lab(server.address()).Block(note("unharmed"), in_flight.callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));

  const Socket socket = Socket::connect(server.server.address());
  socket.send((GetParam().after_handshake ? hello_bytes(false) : "") + GetParam().bytes);
  const std::string answer = socket.receive_all();
  EXPECT_THAT(answer, HasSubstr(GetParam().cause));
  EXPECT_THAT(server.log.lines_with("the connection with " + socket.address()),
              ElementsAre(HasSubstr(GetParam().cause)));

  server.bench.released = true;
  EXPECT_EQ(in_flight.get()->text(), "unharmed");
}

INSTANTIATE_TEST_SUITE_P(Each, BadClient, ::testing::ValuesIn(breaches()),
                         ::testing::PrintToStringParamName());

TEST(BadRequest, FailsAloneAndTheConnectionGoesOn) {
  const LabServer server;
  FramePeer peer = FramePeer::dial(server.server.address());
  wire::CallId id = 1;
  const auto ask = [&](std::string_view method, std::string_view message,
                       Duration timeout = kPatience) -> Status {
    peer.socket.send(request_bytes(id += 2, method, message, timeout));
    const auto response = wire::read_response(peer.expect(FrameType::response));
    return response->code == Code::ok
               ? Status()
               : Error(response->code, std::string(response->rest), response->execution);
  };
  const auto refused = [](Code code, const char* text) {
    return CallFails(code, Execution::did_not_run, text);
  };
  EXPECT_THAT(ask("lab.Lab/Nope", ""), refused(Code::unimplemented, "lab.Lab has no method 'Nope'"));
  EXPECT_THAT(ask("other.Service/Echo", ""),
              refused(Code::unimplemented, "does not provide 'other.Service'"));
  EXPECT_THAT(ask("", ""), refused(Code::unimplemented, "does not provide"));
  EXPECT_THAT(ask("lab.Lab/Echo", "\xff\xff\xff"), refused(Code::invalid_argument, "not a valid lab.Note"));
  EXPECT_THAT(ask("lab.Lab/Echo", std::string((16 << 20) + 1, 'x')),
              refused(Code::resource_exhausted, "over the server's limit"));
  EXPECT_THAT(ask("lab.Lab/Echo", "", 0s), refused(Code::deadline_exceeded, "before the handler began"));
  EXPECT_THAT(ask("lab.Lab/Echo", ""), Succeeds());
  EXPECT_EQ(server.bench.entered, 1);
}

TEST(SlowClient, IsUnderstoodAByteAtATime) {
  const LabServer server;
  FramePeer peer = FramePeer::dial(server.server.address());
  for (const char byte : request_bytes(1, "lab.Lab/Echo", note("slowly").SerializeAsString())) {
    peer.socket.send({&byte, 1});
  }
  EXPECT_THAT(std::string(peer.expect(FrameType::response).body), HasSubstr("slowly"));
}

// Whether the other end, which is in this process, has read all that was sent, so that what follows is read
// apart.
bool has_been_read(const Socket& socket) {
  return std::any_of(std::filesystem::directory_iterator("/proc/self/fd"), {}, [&](const auto& entry) {
    const int descriptor = std::stoi(entry.path().filename());
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    int unread = 0;
    return getpeername(descriptor, static_cast<sockaddr*>(static_cast<void*>(&peer)), &size) == 0 &&
           ntohs(peer.sin_port) == socket.local().port() && ioctl(descriptor, FIONREAD, &unread) == 0 &&
           unread == 0;
  });
}

TEST(SlowClient, IsUnderstoodInEachProtocolWhereverItsFirstBytesAreSplit) {
  const LabServer server;
  const std::string request = note("", 3).SerializeAsString();
  const std::map<std::string, std::string> openings{
      {"native", hello_bytes(false) + request_bytes(1, "lab.Lab/Inflate", request)},
      {"HTTP/1.1",
       "POST /lab.Lab/Inflate HTTP/1.1\r\ncontent-type: application/proto\r\ncontent-length: 2\r\n\r\n" +
           request},
      {"gRPC", std::string(kHttp2Preface) + http2_frame(NGHTTP2_SETTINGS, 0, 0) +
                   headers_frames(1, grpc_request("lab.Lab/Inflate")) +
                   data_frames(1, grpc_message(request), true)}};
  for (const auto& [protocol, bytes] : openings) {
    for (unsigned cuts = 0; cuts < 16; ++cuts) {
      const Socket socket = Socket::connect(server.server.address());
      std::size_t sent = 0;
      for (std::size_t end = 1; end <= 4; ++end) {
        if ((cuts >> (end - 1) & 1U) == 0) continue;
        socket.send(bytes.substr(sent, end - sent));
        sent = end;
        ASSERT_TRUE(eventually([&] { return has_been_read(socket); })) << protocol << " " << cuts;
      }
      socket.send(bytes.substr(sent));
      for (std::string answer; answer.find("xxx") == std::string::npos;) {
        const std::string more = socket.receive();
        ASSERT_NE(more, "") << protocol << " " << cuts << ": " << answer;
        answer += more;
      }
    }
  }
}

TEST(SlowClient, ThatNeverShakesHandsIsDropped) {
  Settings settings = patient_settings();
  settings.connection.connect_timeout = 50ms;
  const LabServer server(settings);
  EXPECT_EQ(Socket::connect(server.server.address()).receive(), "");
}

TEST(SlowClient, ThatDoesNotReadIsNotReadEitherUntilItCatchesUp) {
  Settings settings = patient_settings();
  settings.connection.max_unsent_bytes = 1 << 20;
  LabServer server(settings);
  FramePeer peer = FramePeer::dial(server.server.address());
  // All in one write, as a pipelining client sends them.
  constexpr wire::CallId kRequests = 200;
  std::string requests;
  for (wire::CallId id = 1; id <= kRequests; ++id) {
    requests += request_bytes(2 * id - 1, "lab.Lab/Inflate", note("", 1 << 20).SerializeAsString());
  }
  peer.socket.send(requests);
  ASSERT_TRUE(peer.socket.readable(kPatience));

  // Connections take turns at the loops, so one of these two is answered after the slow client's loop is
  // done.
  for (int other = 0; other < 2; ++other) {
    EXPECT_THAT(Node().lab(server.address()).blocking().Sleep(note("")), Succeeds());
  }
  EXPECT_LT(server.bench.entered, 50);
  for (wire::CallId id = 1; id <= kRequests; ++id) ASSERT_EQ(peer.expect(FrameType::response).id, 2 * id - 1);
}

TEST(BadOneway, PastItsCreditLosesItsConnection) {
  const LabServer server;
  FramePeer peer = FramePeer::dial(server.server.address(), wire::feature::kOneway);
  std::string requests;
  for (wire::CallId id = 1; id < 4200; id += 2) {
    requests += patched(request_bytes(id, "lab.Lab/Block", ""), 3, "\x04");
  }
  peer.socket.send(requests);
  EXPECT_TRUE(eventually([&] { return server.log.has("oneway REQUEST frame without credit"); }));
}

TEST(BadCompression, ABombOrDamageFailsOnlyItsCall) {
  const LabServer server;
  FramePeer peer = FramePeer::dial(server.server.address(), wire::feature::kGzip);
  const auto ask = [&](std::string_view packed) {
    peer.socket.send(
        patched(request_bytes(1, "lab.Lab/Echo", packed), 3, {static_cast<char>(wire::flag::kGzip)}));
    return std::string(wire::read_response(peer.expect(FrameType::response))->rest);
  };
  const Buffer good = detail::gzip(note("packed").SerializeAsString());
  EXPECT_THAT(ask(detail::gzip(std::string(64 << 20, '\0')).view()),
              HasSubstr("inflates to over the receiver's limit of 16777216"));
  EXPECT_THAT(ask(good.view().substr(0, good.size() - 5)), HasSubstr("damaged"));
  EXPECT_THAT(ask("not gzip"), HasSubstr("damaged"));
  EXPECT_THAT(ask(good.view()), HasSubstr("packed"));
}

class BadServer : public ::testing::Test {
 protected:
  Pending start_call() {
    Pending call;
    caller.lab(listener.address()).Echo(note(""), call.callback());
    return call;
  }

  Socket listener = Socket::listen();
  Node caller;
};

TEST_F(BadServer, ThatEchoesBytesIsNotMistakenForOne) {
  const Pending call = start_call();
  const Socket socket = listener.accept();
  socket.send(socket.receive());
  EXPECT_THAT(call.get(), CallFails(Code::unavailable, Execution::did_not_run, "HELLO from the wrong side"));
}

TEST_F(BadServer, ThatSpeaksAnotherProtocolIsNamedAsSuch) {
  const Pending call = start_call();
  const Socket socket = listener.accept();
  socket.send("HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_THAT(call.get(), CallFails(Code::unavailable, Execution::did_not_run, "not the Roost protocol"));
}

TEST_F(BadServer, CannotEndACallTwiceOrWithAnothersReply) {
  const Pending first = start_call();
  FramePeer peer = FramePeer::accept(listener);
  const wire::CallId id = peer.expect(FrameType::request).id;
  const Pending second = start_call();
  const wire::CallId second_id = peer.expect(FrameType::request).id;
  const auto reply = [](wire::CallId to, const char* text) {
    return reply_bytes(to, note(text).SerializeAsString());
  };
  peer.socket.send(reply(999, "stray") + reply(id, "first") + reply(id, "again") +
                   reply(second_id, "second"));
  EXPECT_EQ(first.get()->text(), "first");
  EXPECT_EQ(second.get()->text(), "second");
  EXPECT_THAT(caller.log.lines_with("threw"), IsEmpty());
}

TEST_F(BadServer, AGarbledReplyFailsItsCallAndAGarbledFrameItsConnection) {
  const std::array calls{start_call(), start_call()};
  FramePeer peer = FramePeer::accept(listener);
  const wire::CallId id = peer.expect(FrameType::request).id;
  peer.expect(FrameType::request);
  peer.socket.send(reply_bytes(id, "\xff\xff\xff") + frame_bytes({FrameType::response, 0, id + 2, "x"}));
  EXPECT_THAT(calls[0].get(), CallFails(Code::internal, Execution::ran, "not a valid message"));
  EXPECT_THAT(calls[1].get(), CallFails(Code::unavailable, Execution::may_have_run, "malformed RESPONSE"));
  EXPECT_THAT(caller.log.lines_with("closing"), ElementsAre(HasSubstr("malformed RESPONSE")));
}

TEST_F(BadServer, ThatWritesPastItsCreditIsCutOff) {
  const auto stream = caller.runtime.method("any.Service/Method", listener.address()).blocking().stream();
  FramePeer peer = FramePeer::accept(listener, wire::feature::kStreams);
  const std::string message =
      frame_bytes({FrameType::message, 0, peer.expect(FrameType::request).id, std::string(100'000, 'x')});
  peer.socket.send(message + message + message + message);
  peer.expect(FrameType::close);
  EXPECT_THAT(stream.finish(), CallFails(Code::unavailable, Execution::may_have_run, "without credit"));
}

TEST_F(BadServer, ThatOffersNoFeaturesGetsPlainCallsAndTheRestFailClearly) {
  Settings compressing = patient_settings();
  compressing.connection.gzip = true;
  Node node(compressing);
  const Pending call;
  node.lab(listener.address()).Echo(note(std::string(1 << 20, 'x')), call.callback());
  FramePeer peer = FramePeer::accept(listener);
  EXPECT_EQ(peer.expect(FrameType::request).flags, 0);
  EXPECT_THAT(node.lab(listener.address()).oneway().blocking().Echo(note("")),
              CallFails(Code::unimplemented, Execution::did_not_run, "does not take oneway calls"));
  EXPECT_THAT(node.runtime.method("a.B/C", listener.address()).blocking().stream().finish(),
              CallFails(Code::unimplemented, Execution::did_not_run, "does not take streams"));
}

}  // namespace
}  // namespace roost::test
