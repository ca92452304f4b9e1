#include "support/eventually.h"
#include "support/fake_dns.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using wire::FrameType;

Settings quick_pings() {
  Settings settings = patient_settings();
  settings.connection.ping_after = 20ms;
  settings.connection.ping_timeout = 500ms;
  return settings;
}

TEST(Pings, FindAServerBehindABlackHoleAndTheClientRedials) {
  const LabServer server;
  Relay relay(server.server.address());
  Node caller(quick_pings());
  const auto lab = caller.lab(relay.address()).blocking();
  ASSERT_THAT(lab.Echo(note("")), Succeeds());
  relay.black_hole();
  EXPECT_THAT(lab.Echo(note("")),
              CallFails(Code::unavailable, Execution::may_have_run, "did not answer a ping"));
  relay.heal();
  EXPECT_TRUE(eventually([&] { return lab.Echo(note("")).ok(); }));
}

TEST(Pings, FindADeadPeerEvenWhenThePingCannotBeWrittenAndUnsentCallsDidNotRun) {
  const Socket listener = Socket::listen();
  Node caller(quick_pings());
  const std::array<Pending, 3> calls;
  const auto lab = caller.lab(listener.address());
  lab.Echo(note("small"), calls[0].callback());
  lab.Echo(note(std::string(15 << 20, 'x')), calls[1].callback());
  lab.Echo(note("behind it"), calls[2].callback());
  const FramePeer deaf = FramePeer::accept(listener);
  EXPECT_THAT(calls[0].get(), CallFails(Code::unavailable, Execution::may_have_run, "did not answer a ping"));
  EXPECT_THAT(calls[1].get(), CallFails(Code::unavailable, Execution::did_not_run, "did not answer a ping"));
  EXPECT_THAT(calls[2].get(), CallFails(Code::unavailable, Execution::did_not_run, "did not answer a ping"));
}

TEST(Pings, AreAnsweredAndAServerKeepsOnlyClientsThatAnswer) {
  const LabServer server(quick_pings());
  FramePeer peer = FramePeer::dial(server.server.address());
  for (int round = 0; round < 3; ++round) {
    EXPECT_FALSE(peer.expect(FrameType::ping).has(wire::flag::kAnswer));
    peer.socket.send(frame_bytes({FrameType::ping, wire::flag::kAnswer, 0, {}}));
  }
  peer.expect(FrameType::ping);
  peer.socket.send(frame_bytes({FrameType::ping, 0, 77, {}}));
  EXPECT_EQ(peer.expect(FrameType::ping).id, 77U);
  peer.expect(FrameType::ping);
  EXPECT_FALSE(peer.next());
}

TEST(Pings, ASlowLinkThatCarriesALargeMessageStaysUpAndSmallCallsPassIt) {
  Settings settings = quick_pings();
  settings.connection.ping_timeout = 1s;
  const LabServer server(settings);
  Relay relay(server.server.address());
  relay.throttle(2ms);
  Node caller(settings);
  const Pending large;
  caller.lab(relay.address()).Inflate(note(std::string(15 << 20, 'x')), large.callback());
  ASSERT_TRUE(eventually([&] { return relay.bytes_passed() > 100'000; }));
  EXPECT_THAT(caller.lab(relay.address()).blocking().Echo(note("small")), Succeeds());
  EXPECT_FALSE(large.done());
  EXPECT_THAT(large.get(), Succeeds());
  EXPECT_EQ(relay.connections_made(), 1U);
}

TEST(Pings, AnyByteCountsAsLifeEvenFromAPeerThatAnswersNone) {
  Settings settings = quick_pings();
  settings.connection.ping_timeout = 5s;
  const LabServer server(settings);
  FramePeer peer = FramePeer::dial(server.server.address());
  const std::string request = request_bytes(1, "lab.Lab/Echo", "");
  // A server pings only once in a silence, so each ping shows that the byte before it ended one.
  for (const char byte : request.substr(0, 25)) {
    peer.expect(FrameType::ping);
    peer.socket.send({&byte, 1});
  }
  peer.socket.send(request.substr(25));
  EXPECT_TRUE(eventually([&] { return server.bench.entered == 1; }));
}

TEST(Pings, KeepAConnectionOfOnewayCallsUpWhicheverEndHasTheShorterPeriod) {
  Settings often = patient_settings();
  often.connection.ping_after = 5ms;
  Settings seldom = patient_settings();
  seldom.connection.ping_after = 1h;
  for (const bool by_caller : {true, false}) {
    const LabServer server(by_caller ? seldom : often);
    const Relay relay(server.server.address());
    Node caller(by_caller ? often : seldom);
    const auto oneway = caller.lab(relay.address()).oneway().blocking();
    for (int call = 1; call <= 2; ++call) {
      ASSERT_THAT(oneway.Echo(note("")), Succeeds());
      ASSERT_TRUE(eventually([&] { return server.bench.entered == call; }));
      const std::size_t after_ten_answers = relay.bytes_passed() + 20 * wire::kHeaderSize;
      ASSERT_TRUE(eventually([&] { return relay.bytes_passed() >= after_ten_answers; }));
    }
    EXPECT_EQ(relay.connections_made(), 1U);
  }
}

TEST(Pings, AreAnsweredAheadOfAQueuedMessage) {
  const LabServer server;
  FramePeer peer = FramePeer::dial(server.server.address(), wire::feature::kChunks);
  peer.socket.send(request_bytes(1, "lab.Lab/Inflate", note("", 15 << 20).SerializeAsString()));
  ASSERT_TRUE(peer.socket.readable(kPatience));
  peer.socket.send(frame_bytes({FrameType::ping, 0, 77, {}}) + request_bytes(3, "lab.Lab/Echo", ""));
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  EXPECT_EQ(peer.expect(FrameType::ping).id, 77U);
}

TEST(Linger, GathersCallsUntilItsBytesOrItsTimeAreUp) {
  const Socket listener = Socket::listen();
  Settings settings = patient_settings();
  settings.connection.linger = 10s;
  settings.connection.linger_bytes = 1000;
  Node caller(settings);
  const std::array<Pending, 2> calls;
  caller.lab(listener.address()).Echo(note("small"), calls[0].callback());
  FramePeer peer = FramePeer::accept(listener);
  EXPECT_FALSE(peer.socket.readable(100ms));
  caller.lab(listener.address()).Echo(note(std::string(1000, 'x')), calls[1].callback());
  EXPECT_GT(peer.socket.receive().size(), 1050U);

  const LabServer server;
  settings.connection.linger = 20ms;
  const TimePoint start = Clock::now();
  EXPECT_THAT(Node(settings).lab(server.address()).blocking().Echo(note("")), Succeeds());
  EXPECT_GE(Clock::now() - start, 20ms);
}

TEST(Compression, IsOffByDefaultAndShrinksWhatIsSentWhenOn) {
  for (const bool gzip : {false, true}) {
    Settings settings = patient_settings();
    if (gzip) settings.connection.gzip = true;
    const LabServer server(settings);
    const Relay relay(server.server.address());
    EXPECT_EQ(
        Node(settings).lab(relay.address()).blocking().Echo(note(std::string(100'000, 'x')))->text().size(),
        100'000U);
    EXPECT_EQ(relay.bytes_passed() < 5000, gzip);
  }
}

TEST(Redialling, BacksOffInsteadOfDiallingForEachCall) {
  const Socket dead = Socket::reserve();
  const Relay hangs_up(dead.local());
  Settings settings = patient_settings();
  settings.client.redial_first = settings.client.redial_longest = 1h;
  Node caller(settings);
  const auto lab = caller.lab(hangs_up.address()).blocking();
  for (int call = 0; call < 100; ++call) {
    EXPECT_THAT(lab.Echo(note("")), CallFails(Code::unavailable, Execution::did_not_run, ""));
  }
  EXPECT_EQ(hangs_up.connections_made(), 1U);
}

TEST(Redialling, ACallWaitsOutTheBackOffForAServerThatHasComeBack) {
  const Socket port = Socket::reserve();
  Node caller;
  const auto lab = caller.lab(port.address()).blocking();
  Settings settings = patient_settings();
  settings.server.listen = port.address();
  for (int restart = 0; restart < 3; ++restart) {
    EXPECT_THAT(lab.Echo(note("")), CallFails(Code::unavailable, Execution::did_not_run, ""));
    const LabServer server(settings);
    EXPECT_THAT(lab.Echo(note("")), Succeeds());
  }
}

TEST(Connections, CloseWhenUnusedAndOpenAgainOnDemand) {
  const Socket listener = Socket::listen();
  Settings settings = patient_settings();
  settings.client.unused_timeout = 20ms;
  Node caller(settings);
  const auto lab = caller.lab(listener.address());
  for (int round = 0; round < 2; ++round) {
    const Pending call;
    lab.Echo(note(""), call.callback());
    FramePeer peer = FramePeer::accept(listener);
    const wire::CallId id = peer.expect(FrameType::request).id;
    EXPECT_FALSE(peer.socket.readable(100ms));  // An open call keeps it.
    peer.socket.send(reply_bytes(id, ""));
    EXPECT_THAT(call.get(), Succeeds());
    EXPECT_FALSE(peer.next());
  }
}

TEST(Connections, MoreOfThemReachMoreOfAServersLoops) {
  const LabServer server;
  Settings settings = patient_settings();
  settings.client.connections_per_provider = 2;
  Node caller(settings);
  const auto lab = caller.lab(server.address()).blocking();
  EXPECT_THAT((std::array{lab.Echo(note(""))->thread(), lab.Echo(note(""))->thread()}),
              UnorderedElementsAre("roost-loop-0", "roost-loop-1"));
}

TEST(Dialling, TriesTheNextAddressOfANamePastOneThatRefusesOrSwallows) {
  const LabServer server;
  const std::uint16_t port = server.server.address().port();
  // Once its backlog is full, a listener drops further attempts without an answer.
  const Socket swallowing = Socket::listen(0, "127.0.0.3", port);
  const Socket filler = Socket::connect(swallowing.local());
  set_host("lab.test", {"127.0.0.2", "127.0.0.3", "127.0.0.1"});
  Settings settings = patient_settings();
  settings.connection.connect_timeout = 3s;
  EXPECT_THAT(Node(settings).lab(fmt::format("lab.test:{}", port)).blocking().Echo(note("")), Succeeds());
}

TEST(Dialling, WorksOverIpv6) {
  Settings settings = patient_settings();
  settings.server.listen = "[::1]:0";
  const LabServer server(settings);
  EXPECT_THAT(Node().lab(server.address()).blocking().Echo(note(""))->served_by(),
              ::testing::StartsWith("[::1]:"));
}

TEST(Dialling, SaysWhenANameDoesNotResolve) {
  EXPECT_THAT(Node().lab("nowhere.test:1").blocking().Echo(note("")),
              CallFails(Code::unavailable, Execution::did_not_run, "cannot resolve"));
}

TEST(Dialling, GivesUpOnASilentPeerAtTheConnectTimeout) {
  const Socket silent = Socket::listen();
  Settings settings = patient_settings();
  settings.connection.connect_timeout = 50ms;
  EXPECT_THAT(Node(settings).lab(silent.address()).blocking().Echo(note("")),
              CallFails(Code::unavailable, Execution::did_not_run, "timed out"));
}

TEST(Dialling, GivesUpOnANameThatDoesNotResolveByTheConnectTimeout) {
  stall_host("stalled.test", true);
  Settings settings = patient_settings();
  settings.connection.connect_timeout = 50ms;
  Node caller(settings);
  EXPECT_THAT(caller.lab("stalled.test:1").blocking().Echo(note("")),
              CallFails(Code::unavailable, Execution::did_not_run, "resolving its name timed out"));
  stall_host("stalled.test", false);
}

TEST(Dialling, ANameThatIsSlowToResolveHoldsUpNoOther) {
  const LabServer server;
  const std::uint16_t port = server.server.address().port();
  for (const char* name : {"slow.test", "quick.test"}) set_host(name, {"127.0.0.1"});
  stall_host("slow.test", true);
  Node caller;
  const Pending slow;
  caller.lab(fmt::format("slow.test:{}", port)).Echo(note(""), slow.callback());
  EXPECT_THAT(caller.lab(fmt::format("quick.test:{}", port)).blocking().Echo(note("")), Succeeds());
  EXPECT_FALSE(slow.done());
  stall_host("slow.test", false);
  EXPECT_THAT(slow.get(), Succeeds());
}

TEST(Expiry, WorkThatExpiresInTheQueueIsNotRun) {
  Settings two_workers = patient_settings();
  two_workers.server.workers = 2;
  LabServer server(two_workers);
  Node caller;
  const auto lab = caller.lab(server.address());
  const std::array<Pending, 2> running;
  for (const Pending& call : running) lab.Block(note(""), call.callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  FramePeer raw = FramePeer::dial(server.server.address());
  raw.socket.send(request_bytes(1, "lab.Lab/Block", "", 50ms));
  EXPECT_EQ(wire::read_response(raw.expect(wire::FrameType::response))->code, Code::deadline_exceeded);
  raw.socket.close();
  server.bench.released = true;
  EXPECT_THAT(server.server.stop(), Succeeds());
  EXPECT_EQ(server.bench.entered, 2);
}

TEST(Expiry, ACallWithNoTimeLeftIsNotSentOnAnOpenConnection) {
  const Socket listener = Socket::listen();
  Node caller;
  const auto lab = caller.lab(listener.address());
  lab.Echo(note(""), Pending().callback());
  FramePeer peer = FramePeer::accept(listener);
  peer.expect(FrameType::request);
  EXPECT_THAT(lab.blocking().Echo(0s, note("expired")),
              CallFails(Code::deadline_exceeded, Execution::did_not_run, ""));
  lab.Echo(note("later"), Pending().callback());
  EXPECT_THAT(std::string(peer.expect(FrameType::request).body), HasSubstr("later"));
}

TEST(Expiry, ACallThatExpiresBehindAPeerThatDoesNotReadIsNeverSent) {
  Node caller;
  const Socket listener = Socket::listen();
  const auto client = caller.lab(listener.address());
  const Pending large;
  client.Echo(note(std::string(15 << 20, 'x')), large.callback());
  FramePeer peer = FramePeer::accept(listener);
  // Small calls pass the large one until the peer's buffers are full.
  const auto expires = [&](const char* text) {
    return client.blocking().Echo(20ms, note(text)).error().execution() == Execution::did_not_run;
  };
  ASSERT_TRUE(eventually([&] { return expires("maybe"); }));
  EXPECT_TRUE(expires("expired"));

  const Pending later;
  client.Echo(note("later"), later.callback());
  for (std::string body; body.find("later") == std::string::npos;) {
    body = peer.expect(wire::FrameType::request).body;
    EXPECT_THAT(body.substr(0, 100), Not(HasSubstr("expired")));
  }
}

}  // namespace
}  // namespace roost::test
