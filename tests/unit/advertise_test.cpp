#include "discovery/advertise.h"

#include "support/matchers.h"

namespace roost::test {
namespace {

class Advertise : public ::testing::Test {
 protected:
  Result<Advertised> choose() const {
    const HostNetwork host{[this] { return addresses; }, [this](const Endpoint& /*target*/) { return route; },
                           [this](const std::string& /*name*/) { return registry_addresses; }};
    return choose_advertised(bound, advertise, advertise_from, registry, host);
  }
  std::string chosen() const { return choose()->address.to_string(); }

  Endpoint bound{"0.0.0.0", 4100};
  std::string advertise;
  std::string advertise_from;
  std::vector<Endpoint> registry{{"zookeeper", 2181}};
  std::vector<std::string> registry_addresses;
  std::optional<std::string> route = "10.1.2.3";
  std::vector<LocalAddress> addresses{{"lo", "127.0.0.1"},  {"docker0", "172.17.0.1"}, {"eth0", "fe80::1"},
                                      {"eth0", "10.1.2.3"}, {"tun0", "100.64.0.9"},    {"eth1", "fd00::5"}};
};

TEST_F(Advertise, AnExplicitAddressWinsAndBorrowsTheBoundPortIfItHasNone) {
  advertise_from = "tun0";
  advertise = "orders.example.org:443";
  EXPECT_EQ(chosen(), "orders.example.org:443");
  advertise = "[fd00::7]";
  EXPECT_EQ(chosen(), "[fd00::7]:4100");
  advertise = "10.9.9.9:0";
  EXPECT_EQ(chosen(), "10.9.9.9:4100");
}

TEST_F(Advertise, LoopbackIsRefusedOnlyIfTheRegistryIsOnAnotherHost) {
  bound = {"127.0.0.1", 4100};
  for (const char* here : {"127.0.0.1", "::1", "10.1.2.3"}) {
    registry_addresses = {here};
    EXPECT_THAT(choose(), Succeeds());
  }
  registry_addresses = {"10.1.2.4"};
  EXPECT_THAT(choose(), Fails(Code::failed_precondition, "zookeeper:2181 is on another host"));
  advertise = "localhost";
  EXPECT_THAT(choose(), Fails(Code::failed_precondition, "cannot advertise localhost:4100"));
  advertise = "10.1.2.3";
  EXPECT_THAT(choose(), Succeeds());
}

TEST_F(Advertise, AWildcardIsNeverPublished) {
  for (const char* wildcard : {"0.0.0.0:80", "[::]:80"}) {
    advertise = wildcard;
    EXPECT_THAT(choose(), Fails(Code::invalid_argument, "wildcard"));
  }
}

TEST_F(Advertise, ASpecificListenAddressIsUsedAsItIs) {
  bound = {"172.17.0.1", 4100};
  EXPECT_EQ(chosen(), "172.17.0.1:4100");
}

TEST_F(Advertise, AnInterfaceOrSubnetRuleComesBeforeTheRoute) {
  advertise_from = "tun0";
  EXPECT_EQ(chosen(), "100.64.0.9:4100");
  advertise_from = "172.16.0.0/12";
  EXPECT_EQ(chosen(), "172.17.0.1:4100");
  advertise_from = "wlan0";
  EXPECT_THAT(choose(), Fails(Code::invalid_argument, "10.1.2.3 on eth0"));
}

TEST_F(Advertise, OnlyAddressesThatReachTheSocketAreCandidates) {
  advertise_from = "fd00::/8";
  EXPECT_THAT(choose(), Fails(Code::invalid_argument, "matches none"));
  bound = {"::", 4100};
  EXPECT_EQ(chosen(), "[fd00::5]:4100");
  advertise_from = "eth0";
  EXPECT_EQ(chosen(), "10.1.2.3:4100");
}

TEST_F(Advertise, OtherwiseTheRouteToTheRegistryDecides) {
  EXPECT_EQ(chosen(), "10.1.2.3:4100");
  EXPECT_EQ(choose()->reason, "it routes to the registry at zookeeper:2181");
}

TEST(AdvertiseByRoute, PrefersOneThatLeavesTheHostAndFlagsOneThatDoesNot) {
  const HostNetwork host{
      [] { return std::vector<LocalAddress>(); },
      [](const Endpoint& target) { return target.host() == "localhost" ? "127.0.0.1" : "10.1.2.3"; },
      [](const std::string& /*name*/) { return std::vector<std::string>(); }};
  const auto choose = [&](const std::vector<Endpoint>& registry) {
    return *choose_advertised({"0.0.0.0", 1}, "", "", registry, host);
  };
  EXPECT_EQ(choose({{"localhost", 2181}, {"other", 2181}}).address.host(), "10.1.2.3");
  EXPECT_TRUE(choose({{"localhost", 2181}}).local_only);
}

TEST_F(Advertise, WithoutARouteItNeverGuessesAmongSeveral) {
  route.reset();
  EXPECT_THAT(choose(), Fails(Code::failed_precondition, "set advertise"));
  addresses = {{"lo", "127.0.0.1"}, {"eth0", "10.1.2.3"}};
  EXPECT_EQ(chosen(), "10.1.2.3:4100");
}

TEST_F(Advertise, WithoutARegistryLoopbackWillDo) {
  registry.clear();
  EXPECT_EQ(chosen(), "127.0.0.1:4100");
}

}  // namespace
}  // namespace roost::test
