#include "behaviour/behaviour.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

class Deadlines : public Behaviour {
 protected:
  // Connected already, so that a short timeout is not spent on that.
  void SetUp() override { ASSERT_THAT(lab.Echo(note("")), Succeeds()); }

  WiredServer server{settings()};
  Node caller{settings()};
  lab::LabClient::Blocking lab = caller.lab(server.address()).blocking();
};

TEST_P(Deadlines, EveryCallHasOne) {
  Node defaults(
      settings([](Settings& chosen) { chosen.client.call_timeout = ClientSettings().call_timeout; }));
  const auto reply = defaults.lab(server.address()).blocking().Echo(note(""));
  EXPECT_GT(reply->remaining_ms(), 0);
  EXPECT_LE(reply->remaining_ms(), 3000);
}

TEST_P(Deadlines, TimingOutAfterSendingMayHaveRunAndCancelsTheHandler) {
  const TimePoint start = Clock::now();
  const auto reply = lab.Sleep(500ms, note("", 3'600'000));
  EXPECT_GE(Clock::now() - start, 500ms);
  EXPECT_THAT(reply, CallFails(Code::deadline_exceeded, Execution::may_have_run, ""));
  EXPECT_TRUE(eventually([&] { return server.bench.cancelled == 1; }));
}

TEST_P(Deadlines, TimingOutWhileConnectingDidNotRun) {
  const Socket silent = Socket::listen();
  EXPECT_THAT(caller.lab(silent.address()).blocking().Echo(50ms, note("")),
              CallFails(Code::deadline_exceeded, Execution::did_not_run,
                        "before it could be sent to " + silent.address()));
}

TEST_P(Deadlines, ARefusedConnectionIsNotATimeout) {
  const Socket dead = Socket::reserve();
  const auto reply = caller.lab(dead.address()).blocking().Echo(note(""));
  EXPECT_THAT(reply, CallFails(Code::unavailable, Execution::did_not_run, "Connection refused"));
  EXPECT_EQ(reply.error().cause(), Cause::transport);
}

TEST_P(Deadlines, ZeroSendsNothingAndHugeDoesNotOverflow) {
  EXPECT_THAT(lab.Echo(0s, note("")), CallFails(Code::deadline_exceeded, Execution::did_not_run, ""));
  EXPECT_THAT(lab.Echo(-1s, note("")), CallFails(Code::deadline_exceeded, Execution::did_not_run, ""));
  EXPECT_GT(lab.Echo(std::chrono::hours::max(), note(""))->remaining_ms(), 24h / 1ms * 365);
  EXPECT_EQ(server.bench.entered, 2);
}

TEST_P(Deadlines, ANestedCallInheritsWhatIsLeftEvenBeyondTheDefaultTimeout) {
  const auto nested = lab.Forward(1h, note(server.address()));
  EXPECT_GT(nested->remaining_ms(), 59min / 1ms);
  EXPECT_LE(nested->remaining_ms(), 1h / 1ms);
}

TEST_P(Deadlines, ANestedCallHasTheDefaultTimeoutIfItsParentWaitsForEver) {
  EXPECT_LE(lab.Forward(std::chrono::hours::max(), note(server.address()))->remaining_ms(), kPatience / 1ms);
}

TEST_P(Deadlines, ACallThatExpiresUnreadWhileTheServerStandsStillIsNotRun) {
  WiredServer stalled(settings([](Settings& chosen) { chosen.threads = 1; }));
  const auto client = caller.lab(stalled.address());
  const Pending wedge;
  client.BlockLoop(note(""), wedge.callback());
  ASSERT_TRUE(eventually([&] { return stalled.bench.entered == 1; }));
  EXPECT_THAT(client.blocking().Echo(50ms, note("")), Fails(Code::deadline_exceeded, ""));
  ASSERT_THAT(lab.Sleep(note("", 100)), Succeeds());
  stalled.bench.released = true;
  EXPECT_THAT(wedge.get(), Succeeds());
  EXPECT_THAT(stalled.server.stop(), Succeeds());
  EXPECT_EQ(stalled.bench.entered, 1);
}

TEST_P(Deadlines, ABlockingCallEndsEvenWhileACallbackHoldsItsLoop) {
  const Countdown holding;
  const Countdown release;
  caller.lab(server.address()).Echo(note(""), [&](const Result<lab::Note>& /*reply*/) {
    holding.arrive();
    release.wait();
  });
  holding.wait();
  EXPECT_THAT(lab.Echo(10ms, note("")),
              CallFails(Code::deadline_exceeded, Execution::did_not_run, "held up"));
  release.arrive();
  EXPECT_THAT(lab.Echo(note("")), Succeeds());
  EXPECT_EQ(server.bench.entered, 3);
}

TEST_P(Deadlines, AReplyThatComesAfterItsBlockedCallerHasLeftIsDropped) {
  const Countdown release;
  const std::jthread holder([&, loop = caller.runtime.executor()] {
    EXPECT_TRUE(eventually([&] { return server.bench.entered == 2; }));
    asio::post(loop, [&] {
      server.bench.released = true;
      release.wait();
    });
  });
  EXPECT_THAT(lab.Block(1s, note(std::string(100, 'x'))),
              CallFails(Code::deadline_exceeded, Execution::may_have_run, "held up"));
  release.arrive();
  EXPECT_THAT(lab.Echo(note("")), Succeeds());
}

TEST_P(Deadlines, ACancellationReachesTheNestedCallsOfBothKindsOfHandler) {
  const auto client = caller.lab(server.address());
  const std::stop_source stop;
  const std::array<Pending, 2> calls;
  const CallOptions options = CallOptions(1h).stop_token(stop.get_token());
  client.Forward(options, note(server.address(), 3'600'000), calls[0].callback());
  client.ForwardBlocking(options, note(server.address(), 3'600'000), calls[1].callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 4; }));
  stop.request_stop();
  for (const Pending& call : calls) {
    EXPECT_THAT(call.get(), CallFails(Code::cancelled, Execution::may_have_run, "cancelled"));
  }
  EXPECT_TRUE(eventually([&] { return server.bench.cancelled == 2; }));
  EXPECT_THAT(lab.Echo(options, note("")),
              CallFails(Code::cancelled, Execution::did_not_run, "before it began"));
}

ROOST_OVER_EACH_WIRING(Deadlines);

}  // namespace
}  // namespace roost::test
