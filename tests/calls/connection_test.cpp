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

}  // namespace
}  // namespace roost::test
