#include <set>

#include "call/idle_tracker.h"
#include "io/poll_policy.h"
#include "policy/backoff.h"
#include "policy/retry.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

using ::testing::AllOf;
using ::testing::Ge;
using ::testing::Le;
using ::testing::Optional;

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

// A call with a second to go, and two retries.
RetryDecision decide(const Error& error, bool idempotent, RetryBudget& budget, std::size_t used = 0) {
  Random random(4);
  return decide_retry({error, idempotent, true, true, used + 1, used, 2, 1s}, budget, random, TimePoint());
}

TEST(Retry, RepeatsACallThatMayHaveRunOnlyIfItIsIdempotentAndNeverOneThatRan) {
  for (const Cause cause : {Cause::other, Cause::draining, Cause::overloaded, Cause::transport}) {
    RetryBudget budget(10, 100);
    const Error lost(Code::unavailable, "", Execution::may_have_run, cause);
    EXPECT_FALSE(decide(lost, false, budget).retry);
    EXPECT_TRUE(decide(lost, true, budget).retry);
    EXPECT_FALSE(decide(lost.with_execution(Execution::ran), true, budget).retry);
  }
}

TEST(Retry, ChargesOnlyForRefusalsThatAnotherProviderMayNotShare) {
  RetryBudget budget(10, 100);
  const auto refused = [&](Code code, Cause cause) -> std::string {
    const RetryDecision decision = decide(Error(code, "", Execution::did_not_run, cause), false, budget);
    if (!decision.retry) return "never";
    return decision.wait ? "counted" : "free";
  };
  EXPECT_EQ(refused(Code::unavailable, Cause::transport), "free");
  EXPECT_EQ(refused(Code::unavailable, Cause::draining), "free");
  EXPECT_EQ(refused(Code::resource_exhausted, Cause::overloaded), "counted");
  EXPECT_EQ(refused(Code::unimplemented, Cause::other), "counted");
  EXPECT_EQ(refused(Code::invalid_argument, Cause::other), "never");
}

TEST(Retry, WaitsLongerEachTimeUntilItsRetriesAreUsedUp) {
  RetryBudget budget(10, 100);
  const Error busy(Code::resource_exhausted, "", Execution::did_not_run, Cause::overloaded);
  EXPECT_THAT(decide(busy, false, budget, 0).wait, Optional(AllOf(Ge(5ms), Le(10ms))));
  EXPECT_THAT(decide(busy, false, budget, 1).wait, Optional(AllOf(Ge(10ms), Le(20ms))));
  EXPECT_EQ(decide(busy, false, budget, 2).why, "its retries are used up");
}

TEST(RetryBudget, GrantsAPartOfTheCallsAndTenASecondAndKeepsAReserveForLostConnections) {
  RetryBudget budget(10, 2048);
  const auto granted = [&](bool lost_connection, Duration time) {
    int count = 0;
    while (budget.try_spend(lost_connection, TimePoint() + time)) ++count;
    return count;
  };
  EXPECT_EQ(granted(false, 0s), 10);
  for (int call = 0; call < 1000; ++call) budget.add_call();
  EXPECT_EQ(granted(false, 0s), 100);
  EXPECT_EQ(granted(false, 2s), 20);
  EXPECT_EQ(granted(true, 2s), 2048);
  EXPECT_EQ(granted(false, 24h), 214);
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

// The percentage of inputs after which the loop polls, where each wait depends on whether it does.
int polling_share(PollPolicy& policy, TimePoint& now, Duration asleep, Duration polling,
                  Duration work = 2us) {
  constexpr int kInputs = 100'000;
  int polls = 0;
  for (int input = 0; input < kInputs; ++input) {
    polls += policy.should_poll(now) ? 1 : 0;
    now += policy.should_poll(now) ? polling : asleep;
    policy.worked(100, now, now + work);
    now += work;
  }
  return 100 * polls / kInputs;
}

TEST(PollPolicy, PollsOnlyWhereThatBringsInputSoonerOrCostsLessThanSleeping) {
  PollPolicy policy(50us);
  TimePoint now = TimePoint() + 1h;
  EXPECT_EQ(polling_share(policy, now, 1ms, 1ms), 0);
  EXPECT_EQ(polling_share(policy, now, 70us, 20us), 99);
  EXPECT_FALSE(policy.should_poll(now + 50us));
  EXPECT_LE(polling_share(policy, now, 70us, 70us), 1);
  EXPECT_EQ(polling_share(policy, now, 20us, 20us), 0);
  EXPECT_EQ(polling_share(policy, now, 5us, 5us), 99);
  EXPECT_EQ(polling_share(policy, now, 1ms, 1ms), 0);
}

TEST(PollPolicy, PollsThroughShortWaitsThatAreLittleBesideItsWork) {
  const auto share = [](Duration wait, Duration work) {
    PollPolicy policy(50us);
    TimePoint now = TimePoint() + 1h;
    return polling_share(policy, now, wait, wait, work);
  };
  EXPECT_EQ(share(30us, 70us), 99);
  EXPECT_LE(share(30us, 50us), 1);
  EXPECT_LE(share(60us, 1ms), 1);
}

TEST(PollPolicy, AnEmptyWindowNeverPolls) {
  PollPolicy policy(0s);
  TimePoint now;
  EXPECT_EQ(polling_share(policy, now, 0s, 0s), 0);
}

}  // namespace
}  // namespace roost::test
