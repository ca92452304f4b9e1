#include "base/random.h"
#include "traffic/traffic.h"

namespace roost::test {
namespace {

using ::testing::Each;
using ::testing::Field;
using ::testing::Property;

TEST(Avoiding, OneThatFailsIsAvoidedForLongerEachTimeAndEasedBackOnceHealed) {
  Town town;
  town.ledger(0).failure = Code::internal;
  EXPECT_LE(town.offer(1s)[0], 8);
  EXPECT_THAT(town.offer(7s, 2)[0], About(2, 1));
  for (const char* spell : {" for 2s ", " for 4s ", " for 8s "}) EXPECT_TRUE(town.log.has(spell)) << spell;

  town.ledger(0).failure = Code::ok;
  town.cluster.advance(8s);
  EXPECT_THAT(town.offer(500ms)[0], About(15, 14));
  town.offer(1500ms);
  EXPECT_THAT(town.offer(1s)[0], About(333, 50));
}

TEST(Avoiding, FaultsCountAsLoadEvenWhereNobodyIsAvoided) {
  Settings settings;
  settings.client.avoidance.after_faults = 0;
  Town town(std::vector<ServerSettings>(3), settings);
  town.ledger(0).failure = Code::internal;
  EXPECT_LT(town.offer(2s)[0], 40);
}

TEST(Avoiding, BusinessErrorsAndCancellationsPenaliseNobody) {
  Town town;
  town.ledger(0).failure = Code::not_found;
  EXPECT_GE(town.offer(3s, 1)[0], 75);
  for (int call = 0; call < 60; ++call) {
    const std::stop_source stop;
    const Pending pending;
    town.client.Charge(CallOptions().stop_token(stop.get_token()), note("", 1000), pending.callback());
    town.cluster.advance(100ms);
    stop.request_stop();
    EXPECT_THAT(pending.get(), Not(Succeeds()));
  }
  EXPECT_FALSE(town.log.has("avoiding"));
}

TEST(Avoiding, OneThatIsFrozenOrTenTimesSlowerGetsAlmostNothingAfterASecond) {
  for (const bool frozen : {true, false}) {
    Town town;
    town.offer(1s);
    frozen ? town.node(0).freeze() : town.node(0).delay(45ms);
    town.offer(1s);
    const std::vector<int> reached = town.offer(5s);
    EXPECT_GT(reached[1] + reached[2], 4900);
    EXPECT_TRUE(town.log.has(frozen ? "it has stopped answering" : "it is far slower than its peers"));
    frozen ? town.node(0).thaw() : town.node(0).delay(0s);
    town.offer(10s, 2);
    EXPECT_THAT(town.offer(1s)[0], About(333, 50));
  }
}

TEST(Avoiding, AFrozenOneGetsNoOnewayCallsEither) {
  Town town;
  town.offer(100ms);
  town.node(0).freeze();
  const auto send = [&](int calls) {
    const int before = town.runs();
    for (int call = 0; call < calls; ++call, town.cluster.advance(10ms)) {
      EXPECT_THAT(town.client.oneway().blocking().Charge({}), Succeeds());
    }
    return town.runs() - before;
  };
  send(100);
  EXPECT_EQ(send(300), 300);
}

TEST(Avoiding, LatencyThatVariesAlikeOnAllIsNobodysFaultAndHidesNoSlowOne) {
  for (const double misses : {0.1, 0.3, 0.5}) {
    Town town(std::vector<ServerSettings>(4));
    Random random(5);
    const auto call_for = [&](Duration time, std::int64_t slowdown) {
      for (; time > 0s; time -= 10ms, town.cluster.advance(10ms)) {
        const std::int64_t takes = as_fraction(random()) < misses ? 20 : 2;
        town.ledger(0).extra_ms = takes * (slowdown - 1);
        town.client.Charge(note("", takes), [](const auto& /*reply*/) {});
        town.cluster.advance(0s);
      }
    };
    call_for(1min, 1);
    EXPECT_FALSE(town.log.has("avoiding")) << misses;
    call_for(20s, 40);
    EXPECT_TRUE(town.log.has("avoiding " + town.node(0).address())) << misses;
  }
}

TEST(Avoiding, ALongCallDoesNotMakeItsProviderFrozen) {
  Town town;
  const std::array<Pending, 9> calls;
  for (const Pending& call : calls) {
    town.client.Charge(1min, note("", 30'000), call.callback());
    town.cluster.advance(300ms);
  }
  town.cluster.advance(1min);
  for (const Pending& call : calls) EXPECT_THAT(call.get(), Succeeds());
  EXPECT_FALSE(town.log.has("avoiding"));
}

TEST(Avoiding, WithNoneHealthyCallsAreStillMadeAndTheLeastBadIsTried) {
  Town town;
  for (std::size_t index = 0; index < 3; ++index) town.ledger(index).failure = Code::unavailable;
  town.offer(1s);
  EXPECT_EQ(town.runs(), 1000);
  ASSERT_EQ(town.log.lines_with("avoiding").size(), 1U);

  const std::string avoided = town.log.lines_with("avoiding").front();
  for (std::size_t index = 0; index < 3; ++index) {
    town.ledger(index).failure = Code::ok;
    if (avoided.find(town.node(index).address()) == std::string::npos) town.node(index).kill();
  }
  EXPECT_THAT(town.client.blocking().Charge({}), Succeeds());
}

TEST(Avoiding, WhatIsKnownOfAProviderSurvivesNewListsButNotItsRestart) {
  Town town;
  town.ledger(0).failure = Code::internal;
  town.offer(300ms);
  town.ledger(0).failure = Code::ok;
  town.add();
  town.cluster.registry().expire_sessions();
  EXPECT_EQ(town.offer(500ms)[0], 0);
  town.node(0).restart();
  EXPECT_THAT(town.offer(1s)[0], About(250, 50));
}

TEST(Retrying, ALostReplyIsRepeatedElsewhereOnlyForAnIdempotentMethod) {
  Town town;
  town.cluster.drop_next_reply();
  const auto charge = town.client.blocking().Charge({});
  ASSERT_THAT(charge, CallFails(Code::unavailable, Execution::may_have_run, ""));
  EXPECT_THAT(charge.error().to_string(),
              HasSubstr("(not retried: it may have run, and the method is not idempotent)"));
  EXPECT_EQ(town.runs(), 1);

  town.cluster.drop_next_reply();
  EXPECT_THAT(town.client.blocking().Get({}), Succeeds());
  EXPECT_EQ(town.runs(), 3);
}

TEST(Retrying, AllAttemptsShareOneDeadlineAndEachIsListed) {
  Town town;
  town.cluster.drop_next_reply();
  const TimePoint start = town.cluster.now();
  const auto reply = town.client.blocking().Get(300ms, note("", 200));
  EXPECT_EQ(town.cluster.now() - start, 300ms);
  ASSERT_THAT(reply, CallFails(Code::deadline_exceeded, Execution::may_have_run, ""));
  const std::vector<Attempt>& attempts = reply.error().attempts();
  ASSERT_THAT(attempts, ElementsAre(Field(&Attempt::why, "the method is idempotent"),
                                    Field(&Attempt::why, "no time is left")));
  EXPECT_NE(attempts[0].address, attempts[1].address);
  EXPECT_TRUE(attempts[0].retried && !attempts[1].retried);
}

TEST(Retrying, ARefusalAfterALostReplyNeverSaysThatItDidNotRun) {
  Town town({{.tags = "first=yes"}, {}});
  ASSERT_THAT(town.rules().set_routes("lab.Ledger", {{"first", "yes", 100}}), Succeeds());
  town.node(0).drop_next_reply();
  town.node(1).fail_with(Error(Code::resource_exhausted, "busy"));
  EXPECT_THAT(town.client.blocking().Get({}),
              CallFails(Code::resource_exhausted, Execution::may_have_run, "busy"));
}

TEST(Retrying, TheBudgetKeepsAttemptsNearTheOfferedLoadAndTheCallerSeesTheRealError) {
  Town town(std::vector(3, ServerSettings{.max_concurrent_calls = 1}));
  for (std::size_t index = 0; index < 3; ++index) town.ledger(index).extra_ms = 2000;
  town.offer(10ms, 1003);
  town.cluster.advance(3s);
  ASSERT_EQ(town.failures.size(), 1000U);
  std::size_t attempts = 0;
  for (const Error& failure : town.failures) attempts += failure.attempts().size();
  EXPECT_THAT(attempts, About(1110U, 5U));
  EXPECT_THAT(town.failures, Each(Property(&Error::cause, Cause::overloaded)));
  EXPECT_THAT(town.failures.front().to_string(), HasSubstr("the client's retry budget is spent"));
}

TEST(Retrying, EveryIdempotentCallOnAKilledProviderIsRepeated) {
  Town town;
  const std::vector<Pending> calls(1500);
  for (const Pending& call : calls) town.client.Get(note("", 100), call.callback());
  town.cluster.advance(50ms);
  town.node(0).kill();
  town.cluster.advance(1s);
  for (const Pending& call : calls) ASSERT_THAT(call.get(), Succeeds());
  EXPECT_THAT(town.runs(), About(2000, 20));
}

TEST(Deploying, RestartsUnderLoadLoseAndRepeatNothingEvenWithNoNewsFromTheRegistry) {
  for (const bool by_name : {true, false}) {
    Town town;
    const std::string all =
        fmt::format("{},{},{}", town.node(0).address(), town.node(1).address(), town.node(2).address());
    if (!by_name) town.client = town.cluster.client<lab::LedgerClient>(all);
    for (std::size_t index = 0; index < 3; ++index) town.ledger(index).extra_ms = 20;
    for (std::size_t restart = 0; restart < 9; ++restart) {
      town.offer(restart < 6 ? 200ms : 10ms);
      town.node(restart % 3).restart();
    }
    town.offer(200ms);
    town.cluster.advance(3s);
    EXPECT_THAT(town.failures, IsEmpty());
    EXPECT_EQ(town.runs(), town.succeeded);
    EXPECT_EQ(town.log.lines_with("callers confirmed, in-flight 0").size(), 9U);
    EXPECT_THAT(town.log.lines_with("cut off"), IsEmpty());
  }
}

TEST(Vanishing, AHalfRefilledListPilesNoTrafficOnItsFew) {
  Town town(std::vector<ServerSettings>(4));
  town.offer(100ms);
  town.cluster.registry().expire_sessions();
  for (std::size_t listed = 0; listed < 4; town.cluster.advance(2s)) {
    listed = town.cluster.runtime().lookup("lab.Ledger")->providers.size();
    EXPECT_THAT(town.offer(400ms), Each(About(100, 35))) << listed;
  }
  EXPECT_THAT(town.failures, IsEmpty());
}

TEST(Vanishing, ThoseThatAnswerAreCalledForFiveMinutesUnlessDrainedOrCordoned) {
  Settings settings;
  settings.zookeeper.session_timeout = 1h;  // With this seed, nobody is back in time.
  Town town(std::vector<ServerSettings>(4), settings);
  town.offer(100ms);
  town.cluster.registry().expire_sessions();
  ASSERT_THAT(town.node(0).stop(), Succeeds());
  ASSERT_THAT(town.rules().cordon(town.node(1).address(), ""), Succeeds());
  town.node(2).kill();
  town.cluster.advance(299s);
  EXPECT_THAT(town.offer(100ms), ElementsAre(0, 0, 0, 100));
  town.cluster.advance(2s);
  EXPECT_THAT(town.client.blocking().Get({}), Fails(Code::unavailable, "none registered"));
}

TEST(Vanishing, OneIsDialledAgainAfterItsConnectionBreaks) {
  Settings settings;
  settings.zookeeper.session_timeout = 1h;
  Town town(std::vector<ServerSettings>(1), settings);
  town.offer(100ms);
  town.cluster.registry().expire_sessions();
  town.cluster.drop_next_reply();
  EXPECT_THAT(town.client.blocking().Charge({}), Not(Succeeds()));
  EXPECT_THAT(town.client.blocking().Charge({}), Succeeds());

  town.node(0).freeze();
  town.offer(20s, 1);
  town.node(0).thaw();
  town.cluster.advance(10s);
  ASSERT_THAT(town.cluster.runtime().lookup("lab.Ledger")->providers, IsEmpty());
  EXPECT_THAT(town.client.blocking().Charge({}), Succeeds());
}

TEST(Vanishing, ATrueZeroIsAnErrorAtOnce) {
  Town town;
  town.offer(100ms);
  town.cluster.registry().expire_sessions();
  for (std::size_t index = 0; index < 3; ++index) town.node(index).kill();
  const TimePoint start = town.cluster.now();
  EXPECT_THAT(town.client.blocking().Get({}),
              CallFails(Code::unavailable, Execution::did_not_run,
                        "none registered; no longer registered: 3 not answering"));
  EXPECT_LE(town.cluster.now() - start, 20ms);
}

TEST(Metrics, ShowRetriesAndAProviderForAsLongAsItIsAvoided) {
  Town town;
  const auto metrics = [&town] { return town.cluster.runtime().metrics(); };
  town.cluster.drop_next_reply();
  ASSERT_THAT(town.client.blocking().Get(note("")), Succeeds());
  EXPECT_THAT(metrics(),
              HasSubstr("roost_client_retries_total{interface=\"lab.Ledger\",method=\"Get\"} 1\n"));

  town.offer(1s);
  town.node(0).freeze();
  town.offer(10s);
  EXPECT_THAT(metrics(), HasSubstr("roost_client_avoided_providers{interface=\"lab.Ledger\"} 1\n"));
  town.node(0).thaw();
  town.offer(10s);
  EXPECT_THAT(metrics(), HasSubstr("roost_client_avoided_providers{interface=\"lab.Ledger\"} 0\n"));
}

TEST(Overload, AClientAtTwiceItsCapGoesOnGettingAllThatTheCapAllows) {
  Settings settings;
  settings.client.max_calls_in_flight = 5;
  Town town(std::vector<ServerSettings>(1), settings);
  town.offer(8s, 20);
  const int before = town.succeeded;
  town.offer(2s, 20);
  EXPECT_THAT(town.succeeded - before, About(2000, 20));
}

}  // namespace
}  // namespace roost::test
