#include <set>

#include "call/idle_tracker.h"
#include "io/poll_policy.h"
#include "policy/backoff.h"
#include "policy/failover.h"
#include "policy/round_robin.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

TEST(Backoff, DoublesWithJitterUpToItsCeilingAndStartsOver) {
  Random random(3);
  Backoff backoff(100ms, 500ms);
  std::set<Duration> seen;
  for (const Duration step : {100ms, 200ms, 400ms, 500ms, 500ms}) {
    const Duration wait = *seen.insert(backoff.next(random)).first;
    EXPECT_GE(wait, step / 2);
    EXPECT_LE(wait, step);
  }
  EXPECT_EQ(seen.size(), 5U);
  backoff.reset();
  EXPECT_LE(backoff.next(random), 100ms);
}

TEST(RoundRobin, StaysEvenWhenTheSameListIsPushedAgain) {
  Random random(4);
  RoundRobin balancer;
  std::vector<int> picks(3);
  for (int call = 0; call < 30; ++call) {
    balancer.update(3, random);
    ++picks.at(balancer.pick());
  }
  EXPECT_THAT(picks, ElementsAre(10, 10, 10));
}

TEST(Failover, NeverRepeatsACallThatMayHaveRun) {
  for (const Cause cause : {Cause::other, Cause::draining, Cause::overloaded, Cause::transport}) {
    for (const Execution execution : {Execution::may_have_run, Execution::ran}) {
      EXPECT_EQ(failover_for(Error(Code::unavailable, "", execution, cause)), Failover::never);
    }
  }
}

TEST(Failover, ChargesOnlyForRefusalsThatAnotherProviderMayNotShare) {
  const auto refused = [](Code code, Cause cause) {
    return failover_for(Error(code, "", Execution::did_not_run, cause));
  };
  EXPECT_EQ(refused(Code::unavailable, Cause::transport), Failover::free);
  EXPECT_EQ(refused(Code::unavailable, Cause::draining), Failover::free);
  EXPECT_EQ(refused(Code::resource_exhausted, Cause::overloaded), Failover::counted);
  EXPECT_EQ(refused(Code::unimplemented, Cause::other), Failover::counted);
  EXPECT_EQ(refused(Code::invalid_argument, Cause::other), Failover::never);
}

TEST(IdleTracker, ReportsEachKindOnceForEachOfItsPeriods) {
  using Kind = ConnectionEvent::Kind;
  ConnectionSettings settings;
  settings.read_idle = 10s;
  settings.all_idle = 4s;
  const TimePoint start;
  IdleTracker idle(settings, start);
  idle.wrote(start + 3s);
  EXPECT_EQ(idle.next_due(), start + 7s);
  EXPECT_THAT(idle.take_due(start + 7s), ElementsAre(Kind::all_idle));
  EXPECT_THAT(idle.take_due(start + 10s), ElementsAre(Kind::read_idle));
  idle.read(start + 10s);
  EXPECT_THAT(idle.take_due(start + 13s), IsEmpty());
}

// How many of these waits were followed by polling.
int polls(PollPolicy& policy, TimePoint& now, std::initializer_list<Duration> waits) {
  int polled = 0;
  for (const Duration wait : waits) {
    now += wait;
    policy.worked(now, now);
    polled += policy.should_poll(now) ? 1 : 0;
  }
  return polled;
}

TEST(PollPolicy, PollsOnlyWhileWorkKeepsArrivingWithinTheWindow) {
  PollPolicy policy(50us);
  TimePoint now = TimePoint() + 1h;
  EXPECT_EQ(polls(policy, now, {1ms, 20us, 1ms, 20us, 1ms, 20us, 1ms}), 0);
  EXPECT_EQ(polls(policy, now, {20us, 20us, 20us, 20us, 20us}), 2);
  EXPECT_FALSE(policy.should_poll(now + 50us));
  EXPECT_EQ(polls(policy, now, {1ms}), 0);
}

TEST(PollPolicy, AnEmptyWindowNeverPolls) {
  PollPolicy policy(0s);
  TimePoint now;
  EXPECT_EQ(polls(policy, now, {0s, 0s, 0s, 0s, 0s, 0s}), 0);
}

}  // namespace
}  // namespace roost::test
