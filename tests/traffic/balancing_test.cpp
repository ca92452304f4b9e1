#include "traffic/traffic.h"

namespace roost::test {
namespace {

using Balancer = Routing::Balancer;

TEST(Balancing, EachBalancerFollowsTheWeightsAndAnOverrideOfThem) {
  for (const Balancer balancer :
       {Balancer::best_of_two, Balancer::random, Balancer::round_robin, Balancer::consistent_hash}) {
    for (const int in_flight : {1, 20}) {
      Town town({{.weight = 100}, {.weight = 300}, {.weight = 0}});
      town.client = town.cluster.client<lab::LedgerClient>(Routing{.balancer = balancer});
      EXPECT_THAT(town.offer(10'000ms / in_flight, in_flight),
                  ElementsAre(About(250, 60), About(750, 60), 0));
      ASSERT_THAT(town.rules().set_weight(town.node(2).address(), 600), Succeeds());
      EXPECT_THAT(town.offer(10'000ms / in_flight, in_flight),
                  ElementsAre(About(100, 60), About(300, 60), About(600, 60)));
      ASSERT_THAT(town.rules().set_weight(town.node(2).address(), {}), Succeeds());
      EXPECT_EQ(town.offer(100ms)[2], 0);
    }
  }
}

TEST(Balancing, BestOfTwoGivesABusierProviderLess) {
  Town town;
  town.ledger(0).extra_ms = 8;
  EXPECT_LT(town.offer(2s)[0], 570);
  EXPECT_FALSE(town.log.has("avoiding"));
}

TEST(Balancing, ANewcomerWarmsUpBesideOlderPeers) {
  Town town(std::vector<ServerSettings>(1));
  town.cluster.advance(1min);
  town.add();
  EXPECT_THAT(town.offer(1s)[1], About(90, 35));
  town.cluster.advance(14s);
  EXPECT_THAT(town.offer(1s)[1], About(340, 50));
  town.cluster.advance(14s);
  EXPECT_THAT(town.offer(1s)[1], About(500, 50));
}

TEST(Balancing, CallsStayInTheZoneUntilItIsTooSmallForThem) {
  Settings settings;
  settings.zone = "a";
  Town town({{}, {}, {.zone = "b"}, {.zone = "b"}, {.zone = "b"}}, settings);
  EXPECT_THAT(town.offer(1s), ElementsAre(About(500, 50), About(500, 50), 0, 0, 0));
  town.node(0).kill();
  town.offer(300ms);
  EXPECT_THAT(town.offer(1s)[1], About(750, 50));
  town.node(1).kill();
  EXPECT_THAT(town.offer(1s), ElementsAre(0, 0, About(333, 50), About(333, 50), About(333, 50)));
  EXPECT_THAT(town.failures, IsEmpty());
}

TEST(Balancing, CallsReturnToTheZoneAfterItsOnlyConnectionBreaks) {
  Settings settings;
  settings.zone = "a";
  Town town({{}, {.zone = "b"}, {.zone = "b"}}, settings);
  town.cluster.drop_next_reply();
  EXPECT_THAT(town.client.blocking().Charge({}), Not(Succeeds()));
  town.cluster.advance(1s);
  town.offer(300ms);
  EXPECT_THAT(town.offer(100ms), ElementsAre(100, 0, 0));
}

std::vector<std::string> owners(const Town& town) {
  const auto client =
      town.cluster.runtime().client<lab::LedgerClient>(Routing{.balancer = Balancer::consistent_hash});
  std::vector<std::string> found(400);
  for (std::size_t key = 0; key < found.size(); ++key) {
    found[key] = client.blocking().Get(CallOptions().key(std::to_string(key)), {})->served_by();
  }
  return found;
}

TEST(Balancing, AKeyKeepsItsProviderAcrossRestartsAndOnlyADeadOnesKeysMove) {
  const Town town;
  const std::vector<std::string> before = owners(town);
  EXPECT_EQ(owners(Town(std::vector<ServerSettings>(3), {}, 2)), before);
  town.node(1).restart();
  town.node(0).restart();
  EXPECT_EQ(owners(town), before);

  town.node(0).kill();
  const std::vector<std::string> stand_ins = owners(town);
  for (std::size_t key = 0; key < before.size(); ++key) {
    EXPECT_EQ(stand_ins[key] != before[key], before[key] == town.node(0).address());
  }
  EXPECT_EQ(owners(town), stand_ins);
}

TEST(Balancing, ASelectorGetsTheProvidersThatPassTheFilterAndTheKey) {
  Town town(
      {{.tags = "version=1.9,shard=a"}, {.tags = "version=2.0,shard=a"}, {.tags = "version=2.1,shard=b"}});
  const auto by_shard = [](std::span<const Provider* const> providers, std::string_view key) {
    if (key.empty()) throw std::runtime_error("no shard");
    std::size_t index = 0;
    while (index < providers.size() && providers[index]->tags.at("shard") != key) ++index;
    return index;
  };
  const auto client =
      town.cluster.client<lab::LedgerClient>(Routing{.selector = by_shard, .filter = "version=2.*"})
          .blocking();
  EXPECT_EQ(client.Get(CallOptions().key("a"), {})->served_by(), town.node(1).address());
  EXPECT_EQ(client.Get(CallOptions().key("b"), {})->served_by(), town.node(2).address());
  EXPECT_THAT(client.Get(CallOptions().key("c"), {}),
              CallFails(Code::internal, Execution::did_not_run, "index 2 of 2"));
  EXPECT_THAT(client.Get({}), Fails(Code::internal, "the selector failed: no shard"));
  EXPECT_THROW(town.cluster.client<lab::LedgerClient>(Routing{.filter = "2.*"}), Exception);
}

TEST(Rules, ACanaryGetsItsShareAndTheRestGetItWhenTheCanaryDies) {
  Town town({{}, {}, {.tags = "track=canary"}});
  ASSERT_THAT(town.rules().set_routes("lab.Ledger", {{"track", "canary", 5}}), Succeeds());
  EXPECT_THAT(town.offer(2s)[2], About(100, 30));
  town.node(2).kill();
  EXPECT_THAT(town.offer(1s), ElementsAre(About(500, 50), About(500, 50), 0));
  town.node(2).restart();
  ASSERT_THAT(town.rules().set_routes("lab.Ledger", {{"track", "canary", 0}}), Succeeds());
  EXPECT_EQ(town.offer(1s)[2], 0);
  EXPECT_THAT(town.failures, IsEmpty());
  EXPECT_THAT(town.rules().set_routes("lab.Ledger", {{"track", "canary", 101}}),
              Fails(Code::invalid_argument, "100"));
}

TEST(Rules, ACordonSurvivesARestartAndExpires) {
  Town town;
  ASSERT_THAT(town.rules().cordon(town.node(0).address(), "disk", 1h), Succeeds());
  town.node(0).restart();
  town.cluster.advance(59min);
  EXPECT_EQ(town.offer(100ms)[0], 0);
  town.cluster.advance(1min);
  EXPECT_THAT(town.offer(1s)[0], About(333, 50));
}

TEST(Rules, NoProvidersSaysWhy) {
  Town town(std::vector<ServerSettings>{});
  const auto why = [&](const char* text) {
    const auto reply = town.client.blocking().Get({});
    ASSERT_THAT(reply, CallFails(Code::unavailable, Execution::did_not_run, text));
    EXPECT_EQ(reply.error().cause(), Cause::no_providers);
  };
  why("none registered");
  town.add({.tags = "track=canary"});
  town.add({.tags = "track=canary"});
  town.add({.weight = 0});
  ASSERT_THAT(town.rules().set_routes("lab.Ledger", {{"track", "canary", 0}}), Succeeds());
  ASSERT_THAT(town.rules().cordon(town.add().address(), ""), Succeeds());
  why("4 registered: 1 cordoned, 2 excluded by a route, 1 of weight 0");

  town.client = town.cluster.client<lab::LedgerClient>(town.node(0).address());
  ASSERT_THAT(town.client.blocking().Get({}), Succeeds());
  ASSERT_THAT(town.node(0).stop(), Succeeds());
  why("1 draining");
}

}  // namespace
}  // namespace roost::test
