#include "discovery/list_keeper.h"
#include "discovery/tags.h"
#include "policy/hash_ring.h"
#include "policy/round_robin.h"
#include "policy/weighted_random.h"
#include "routing/health.h"
#include "routing/latencies.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

using Candidates = std::vector<Balancer::Candidate>;

Candidates with_weights(const std::vector<std::uint32_t>& weights) {
  Candidates candidates;
  for (const std::uint32_t weight : weights) candidates.push_back({scramble(candidates.size() + 1), weight});
  return candidates;
}

TEST(Balancers, FollowAnyWeights) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    std::vector<std::uint32_t> weights(1 + random.below(12));
    double total = 0;
    for (std::uint32_t& weight : weights) {
      total += weight = static_cast<std::uint32_t>(50 + random.below(500));
    }
    WeightedRandom by_chance;
    RoundRobin in_turn(random);
    HashRing by_key;
    for (const auto& [balancer, error] :
         {std::pair<Balancer*, double>{&by_chance, 0.015}, {&in_turn, 0.001}, {&by_key, 0.05}}) {
      balancer->update(with_weights(weights));
      std::vector<double> shares(weights.size());
      for (int call = 0; call < 20'000; ++call) {
        shares.at(balancer->draw(random(), 0, random)) += 1.0 / 20'000;
      }
      for (std::size_t index = 0; index < weights.size(); ++index) {
        EXPECT_NEAR(shares[index], weights[index] / total, error);
      }
    }
  }
}

TEST(RoundRobin, StaysEvenWhenTheSameListIsPushedAgain) {
  Random random(4);
  RoundRobin balancer(random);
  std::vector<int> picks(3);
  for (int call = 0; call < 30; ++call) {
    balancer.update(with_weights({100, 100, 100}));
    ++picks.at(balancer.draw(0, 0, random));
  }
  EXPECT_THAT(picks, ElementsAre(10, 10, 10));
}

// The identity that each of 10,000 keys goes to.
std::vector<std::uint64_t> owners(const Candidates& candidates) {
  Random random(fresh_seed());
  HashRing ring;
  ring.update(candidates);
  std::vector<std::uint64_t> found(10'000);
  for (std::size_t key = 0; key < found.size(); ++key) {
    found[key] = candidates.at(ring.draw(stable_hash(std::to_string(key)), 0, random)).identity;
  }
  return found;
}

TEST(HashRing, IgnoresOrderAndWarmthAndMovesOnlyTheNewcomersKeys) {
  const Candidates ten = with_weights(std::vector<std::uint32_t>(10, 100));
  Candidates nine(ten.begin(), ten.end() - 1);
  const std::vector<std::uint64_t> before = owners(nine);
  std::shuffle(nine.begin(), nine.end(), Random(2));
  nine.front().warmth = 0.1;
  EXPECT_EQ(owners(nine), before);

  std::vector<std::uint64_t> moved_to;
  const std::vector<std::uint64_t> after = owners(ten);
  for (std::size_t key = 0; key < after.size(); ++key) {
    if (after[key] != before[key]) moved_to.push_back(after[key]);
  }
  EXPECT_THAT(moved_to, ::testing::Each(ten.back().identity));
  EXPECT_NEAR(static_cast<double>(moved_to.size()), 1000, 200);
}

TEST(HashRing, MovesKeysOnlyToOneThatJoinsOrFromOneThatLeavesWhateverTheListAndItsOrder) {
  Random random(3);
  Candidates candidates = with_weights({100, 100});
  HashRing ring;
  std::vector<std::uint64_t> before;
  for (int change = 0; change < 60; ++change) {
    const bool joins = candidates.size() < 2 || random.below(5) < 3;
    if (joins) candidates.push_back({random(), static_cast<std::uint32_t>(1 + random.below(200))});
    const std::uint64_t changed = candidates.back().identity;
    if (!joins) candidates.pop_back();
    std::shuffle(candidates.begin(), candidates.end(), random);
    ring.update(candidates);
    std::vector<std::uint64_t> after(500);
    for (std::size_t key = 0; key < after.size(); ++key) {
      after[key] = candidates.at(ring.draw(scramble(key), 0, random)).identity;
      if (before.empty() || after[key] == before[key]) continue;
      ASSERT_EQ(joins ? after[key] : before[key], changed) << change;
    }
    before = std::move(after);
  }
}

TEST(Health, OnlyTheDocumentedErrorsAreFaults) {
  std::vector<Code> faults;
  for (int code = 1; code <= 16; ++code) {
    if (is_fault(Error(static_cast<Code>(code), "", Execution::ran))) {
      faults.push_back(static_cast<Code>(code));
    }
  }
  EXPECT_THAT(faults, UnorderedElementsAre(Code::unknown, Code::deadline_exceeded, Code::internal,
                                           Code::unavailable));
  EXPECT_TRUE(is_fault(Error(Code::resource_exhausted, "", Execution::did_not_run, Cause::overloaded)));
  EXPECT_FALSE(is_fault(Error(Code::unavailable, "", Execution::did_not_run, Cause::draining)));
  EXPECT_FALSE(is_fault(Error(Code::deadline_exceeded, "", Execution::did_not_run)));
}

// The number of the call, from 1, at which it should be avoided; or 0. Each letter is a fault or a success.
int trips_at(std::string_view calls, Duration gap = 1ms) {
  const Avoidance rules;
  Health health(rules);
  TimePoint now = TimePoint() + 1h;
  int number = 0;
  for (const char call : calls) {
    now += gap;
    ++number;
    if (call == '.') health.succeeded(now, now);
    if (call == 'x' && health.faulted(now, now)) return number;
  }
  return 0;
}

TEST(Health, TripsAtFiveFaultsInARowOrHalfOfTwentyInTenSeconds) {
  EXPECT_EQ(trips_at("xxxx.xxxxx"), 10);
  EXPECT_EQ(trips_at("x.x.x.x.x.x.x.x.x.x.x."), 19);
  EXPECT_EQ(trips_at("x.x.x.x.x.x.x.x.x.x.x.", 1s), 0);
  EXPECT_EQ(trips_at("x..x..x..x..x..x..x..x..x..x..x..x..x.."), 0);
}

TEST(Health, TheTimeDoublesToItsCeilingAndIsForgottenAfterAGoodSpell) {
  const Avoidance rules;
  Health health(rules);
  TimePoint now = TimePoint() + 1h;
  for (const Duration spell : {2s, 4s, 8s, 16s, 30s, 30s}) {
    health.avoid(now);
    EXPECT_EQ(health.avoided_until() - now, spell);
    health.start_easing(now += spell);
  }
  for (int call = 0; call < 12; ++call, now += 10s) health.succeeded(now, now);
  ASSERT_TRUE(health.good());
  health.avoid(now);
  EXPECT_EQ(health.avoided_until() - now, 2s);
}

TEST(Latencies, AProviderIsSlowOnlyBesideItsPeersAtTheSameMethodAndByAMillisecond) {
  const auto strikes = [](const char* method, Duration own, Duration usual) {
    std::array<Latencies, 3> all;
    for (int call = 0; call < 8; ++call) {
      all[0].add(method, own);
      all[1].add("Get", usual);
      all[2].add("Get", usual);
    }
    return Latencies::judge(std::array{all.data(), &all[1], &all[2]}, 3, TimePoint());
  };
  EXPECT_THAT(strikes("Get", 31ms, 10ms), ElementsAre(1, 0, 0));
  EXPECT_THAT(strikes("Get", 29ms, 10ms), ElementsAre(0, 0, 0));
  EXPECT_THAT(strikes("Get", 900us, 10us), ElementsAre(0, 0, 0));
  EXPECT_THAT(strikes("Export", 1s, 10ms), ElementsAre(0, 0, 0));
}

TEST(ListKeeper, KeepsProvidersOnlyWhenOverHalfGoAtOnceAndNotForEver) {
  const auto provider = [](std::uint16_t port) {
    Provider made;
    made.address = {"10.0.0.1", port};
    made.instance = std::to_string(port);
    return made;
  };
  const TimePoint start;
  ListKeeper keeper(5min);
  keeper.vanished(provider(1), start);
  keeper.vanished(provider(2), start + 1min);
  keeper.vanished(provider(3), start + 1min);
  EXPECT_THAT(keeper.kept(2, start + 1min), IsEmpty());
  keeper.vanished(provider(4), start + 65s);
  EXPECT_EQ(keeper.kept(1, start + 65s).size(), 3U);
  keeper.listed(provider(2).address);
  keeper.forget({"3"});
  EXPECT_THAT(keeper.kept(2, start + 6min), ElementsAre(VanishedProvider{provider(4), start + 365s}));
  EXPECT_THAT(keeper.kept(2, start + 365s), IsEmpty());
}

TEST(Tags, AreReadHoweverTheyAreTypedAndFiltered) {
  const Tags tags{{"track", "canary"}, {"version", "2.1"}};
  EXPECT_EQ(*parse_tags(" version = 2.1 , track=canary,\r\n"), tags);
  EXPECT_THAT(parse_tags("canary"), Fails(Code::invalid_argument, "'canary' is not key=value"));
  EXPECT_THAT(parse_tags("a=1,a=2"), Fails(Code::invalid_argument, "given twice"));
  EXPECT_THAT(TagFilter::parse("version>2"), Fails(Code::invalid_argument, "is not key=value or key!=value"));
  for (const char* text : {"", "version=2.*", "track = *, zone != a", "track!=stable"}) {
    EXPECT_TRUE(TagFilter::parse(text)->matches(tags)) << text;
  }
  for (const char* text : {"version=2", "version=2.1,track!=can*", "zone=*"}) {
    EXPECT_FALSE(TagFilter::parse(text)->matches(tags)) << text;
  }
}

}  // namespace
}  // namespace roost::test
