#include "judge/stability.h"
#include "judge/watchful_clock.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

using Change = monitor::Stability::Change;

// One server under the default rules: idle after 10 s, three events in 5 min, and a spell of 30 s.
class Judge : public ::testing::Test {
 protected:
  Change silence(Duration length) { return stability.advance(now += length); }

  Change beat() {
    const Change counted = stability.advance(now);
    const Change heard = stability.heard(now);
    return heard != Change::none ? heard : counted;
  }

  // Heartbeats every 2 s, from now on. Returns how long it was until a change, if there was one.
  std::optional<Duration> beat_for(Duration length) {
    for (const TimePoint start = now; now - start <= length; now += 2s) {
      if (beat() != Change::none) return now - start;
    }
    now -= 2s;
    return std::nullopt;
  }

  // Freezes it until it is evicted, and returns how long it then takes to come back.
  std::optional<Duration> relapse() {
    EXPECT_EQ(silence(30s), Change::evicted);
    return beat_for(1h);
  }

  monitor::Rules rules;
  TimePoint now;
  monitor::Stability stability{rules, now};
};

TEST_F(Judge, AFrozenServerEarnsAnEventForEachIdlePeriod) {
  EXPECT_EQ(silence(10s - 1ns), Change::none);
  EXPECT_EQ(silence(1ns), Change::idle);
  EXPECT_EQ(silence(10s), Change::idle);
  EXPECT_EQ(silence(10s), Change::evicted);
  EXPECT_THAT(stability.idle_events(), ElementsAre(TimePoint(10s), TimePoint(20s), TimePoint(30s)));
  EXPECT_EQ(silence(1h), Change::none);
}

TEST_F(Judge, AFlappingServerIsEvictedThoughItRecoversInBetween) {
  for (const Change expected : {Change::idle, Change::idle, Change::evicted}) {
    EXPECT_EQ(beat_for(100s), std::nullopt);
    EXPECT_EQ(silence(11s), expected);
  }
}

TEST_F(Judge, RareBlipsSlideOutOfTheWindow) {
  for (int blip = 0; blip < 1000; ++blip) {
    ASSERT_EQ(beat_for(140s), std::nullopt);
    ASSERT_EQ(silence(11s), Change::idle);
  }
}

TEST_F(Judge, LateHeartbeatsWithinTheIdlePeriodCostNothing) {
  for (int heartbeat = 0; heartbeat < 1000; ++heartbeat) {
    now += 9999ms;
    ASSERT_EQ(beat(), Change::none);
  }
}

TEST_F(Judge, AReturnNeedsAnUnbrokenSpellAndClearsTheEvents) {
  ASSERT_EQ(silence(30s), Change::evicted);
  EXPECT_EQ(beat_for(28s), std::nullopt);
  EXPECT_EQ(silence(10s), Change::none);
  EXPECT_EQ(beat_for(1h), 30s);
  EXPECT_FALSE(stability.evicted());
  EXPECT_THAT(stability.idle_events(), IsEmpty());
}

TEST_F(Judge, TheSpellDoublesUpToFiveMinutesAndResetsAfterACleanWindow) {
  for (const Duration spell : {30s, 60s, 120s, 240s, 300s, 300s}) EXPECT_EQ(relapse(), spell);
  EXPECT_EQ(beat_for(298s), std::nullopt);
  EXPECT_EQ(relapse(), 300s);
  EXPECT_EQ(beat_for(300s), std::nullopt);
  EXPECT_EQ(relapse(), 30s);
}

TEST_F(Judge, AnEarlierMonitorsEvictionKeepsItsSpell) {
  stability.resume_eviction(120s);
  EXPECT_EQ(beat_for(1h), 120s);
  EXPECT_EQ(relapse(), 240s);
}

TEST_F(Judge, RulesUnderWhichNobodyCouldBeEvictedAreRefused) {
  EXPECT_THAT(rules.check(), Succeeds());
  rules.window = 20s;
  EXPECT_THAT(rules.check(),
              Fails(Code::invalid_argument, "3 idle events of 10s do not fit in a window of 20s"));
}

TEST(WatchfulClock, CountsOnlyTheTimeThatItWitnessed) {
  const TimePoint start;
  monitor::WatchfulClock clock(start, 2s);
  EXPECT_EQ(clock.read(start + 1s), start + 1s);
  EXPECT_EQ(clock.read(start + 1h), start + 3s);
  EXPECT_EQ(clock.skip_to(start + 2h), start + 3s);
  EXPECT_EQ(clock.read(start + 2h + 1s), start + 4s);
}

}  // namespace
}  // namespace roost::test
