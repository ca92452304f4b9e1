#include "judge/stability.h"

#include "history/chronicle.h"
#include "metrics/meter.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

// One server under the default rules: idle after 10 s, three events in 5 min, and a spell of 30 s.
class Steadiness : public ::testing::Test {
 protected:
  // Gives the number of idle events.
  std::size_t silence(Duration length) {
    stability.advance(now += length);
    return stability.idle_events().size();
  }

  void beat_for(Duration length) {
    stability.heard(now);
    for (const TimePoint end = now + length; now < end; stability.heard(now)) stability.advance(now += 2s);
  }

  // Evicts it, and gives how long it then takes to come back.
  Duration relapse() {
    stability.evict(stability.next_spell());
    const TimePoint start = now;
    while (stability.spell_left() > 0s) beat_for(2s);
    stability.readmit();
    return now - start;
  }

  monitor::Rules rules;
  TimePoint now;
  monitor::Stability stability{rules, now};
};

TEST_F(Steadiness, AFrozenServerEarnsAnEventForEachIdlePeriod) {
  EXPECT_EQ(silence(10s - 1ns), 0U);
  EXPECT_EQ(silence(1ns), 1U);
  EXPECT_EQ(silence(20s - 1ns), 2U);
  EXPECT_FALSE(stability.unstable(now));
  silence(1ns);
  EXPECT_TRUE(stability.unstable(now));
  EXPECT_THAT(stability.idle_events(), ElementsAre(TimePoint(10s), TimePoint(20s), TimePoint(30s)));
}

TEST_F(Steadiness, AFlappingServerIsUnstableThoughItRecoversInBetweenAndTheVerdictLapses) {
  for (const bool expected : {false, false, true}) {
    beat_for(100s);
    silence(11s);
    EXPECT_EQ(stability.unstable(now), expected);
  }
  beat_for(10s);
  EXPECT_FALSE(stability.unstable(now));
}

TEST_F(Steadiness, RareBlipsOverDaysSlideOutOfTheWindow) {
  for (int blip = 0; blip < 2000; ++blip) {
    beat_for(140s);
    ASSERT_LE(silence(11s), 2U);
  }
}

TEST_F(Steadiness, LateHeartbeatsWithinTheIdlePeriodCostNothing) {
  for (int heartbeat = 0; heartbeat < 1000; ++heartbeat, stability.heard(now)) ASSERT_EQ(silence(9999ms), 0U);
}

TEST_F(Steadiness, AReturnNeedsAnUnbrokenSpellAndClearsTheEvents) {
  silence(30s);
  stability.evict(30s);
  beat_for(28s);
  EXPECT_EQ(stability.spell_left(), 2s);
  EXPECT_EQ(silence(10s), 0U);
  EXPECT_EQ(stability.spell_left(), 30s);
}

TEST_F(Steadiness, TheSpellDoublesUpToFiveMinutesAndResetsAfterACleanWindow) {
  for (const Duration spell : {30s, 60s, 120s, 240s, 300s, 300s}) EXPECT_EQ(relapse(), spell);
  beat_for(298s);
  EXPECT_EQ(relapse(), 300s);
  beat_for(300s);
  EXPECT_EQ(relapse(), 30s);
}

TEST_F(Steadiness, RulesUnderWhichNobodyCouldBeEvictedAreRefused) {
  EXPECT_THAT(rules.check(), Succeeds());
  rules.window = 20s;
  EXPECT_THAT(rules.check(),
              Fails(Code::invalid_argument, "3 idle events of 10s do not fit in a window of 20s"));
}

v1::Event event(v1::Event::Kind kind, const std::string& instance, std::int64_t seconds) {
  v1::Event made;
  made.set_kind(kind);
  made.set_instance(instance);
  made.mutable_time()->set_seconds(seconds);
  return made;
}

TEST(Chronicle, ASuccessorWritesOnlyWhatItsPredecessorMissed) {
  using v1::Event;
  v1::HistoryPage page;
  for (const Event& each : {event(Event::JOIN, "a", 1), event(Event::EVICTION, "a", 100),
                            event(Event::RETURN, "a", 130), event(Event::JOIN, "b", 1)}) {
    *page.add_events() = each;
  }
  monitor::Chronicle chronicle;
  chronicle.put("1", page);
  const auto news = chronicle.news_among(
      {event(Event::JOIN, "a", 1), event(Event::EVICTION, "a", 101), event(Event::JOIN, "b", 500),
       event(Event::EVICTION, "a", 200), event(Event::JOIN, "c", 201)},
      10s);
  std::vector<std::int64_t> times(news.size());
  std::transform(news.begin(), news.end(), times.begin(),
                 [](const Event& each) { return each.time().seconds(); });
  EXPECT_THAT(times, ElementsAre(200, 201));
}

TEST(Meter, GivesAnyLatencyToWithinAQuarterAndWeighsWhatItDidNotTime) {
  for (Duration latency = 5us; latency < 1000s; latency = latency * 11 / 10) {
    Meter meter;
    meter.sample(TimePoint(), true, [&] { return TimePoint(latency); });
    Meter::Reading reading;
    meter.add_to(reading);
    ASSERT_GE(reading.quantile(0.5), latency);
    ASSERT_LE(reading.quantile(0.5), latency * 5 / 4);
  }
  Meter meter;
  for (int call = 0; call < 3200; ++call) {
    meter.sample(TimePoint(), call < 16, [&] { return TimePoint(call < 16 ? 1s : 0s); });
  }
  Meter::Reading reading;
  meter.add_to(reading);
  EXPECT_EQ(reading.quantile(0.99), 1us);
  EXPECT_GE(reading.quantile(0.999), 1s);
}

}  // namespace
}  // namespace roost::test
