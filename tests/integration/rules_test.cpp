// Live rules, snapshots and long lists.
#include "integration/zookeeper_test.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using ::testing::Pair;
using Spread = std::map<std::string, int>;

class RulesTest : public ZooKeeperTest {
 protected:
  static bool comes_to(Node& caller, int calls, const Spread& expected) {
    return eventually([&] { return spread(caller.lab(), calls) == expected; });
  }

  Settings with_state() const {
    Settings chosen = settings(zookeeper.endpoint().to_string(), 3s);
    chosen.zookeeper.state_directory = state.path("new/folder");
    return chosen;
  }

  std::string snapshot() const {
    const auto folder = *std::filesystem::directory_iterator(state.path("new/folder"));
    return folder.path() / "register-lab.Lab.json";
  }

  const Scratch state;
};

TEST_F(RulesTest, ARunningClientAndANewOneFollowEachKind) {
  Settings tagged = settings();
  tagged.server.tags = "track=canary";
  const LabServer stable(settings());
  const LabServer canary(tagged);
  Node caller(settings());
  const Node operators(settings());
  Registry& rules = operators.runtime.registry();
  const Spread even{{stable.address(), 20}, {canary.address(), 20}};
  ASSERT_EQ(spread(caller.lab(), 40), even);

  ASSERT_THAT(rules.cordon(stable.address(), "disk", 1h), Succeeds());
  EXPECT_EQ(spread(Node(settings()).lab(), 40), (Spread{{canary.address(), 40}}));
  EXPECT_TRUE(comes_to(caller, 40, {{canary.address(), 40}}));
  ASSERT_THAT(rules.uncordon(stable.address()), Succeeds());
  EXPECT_THAT(tree->children("/roost/cordons"), IsEmpty());
  ASSERT_THAT(rules.set_weight(stable.address(), 400), Succeeds());
  EXPECT_TRUE(comes_to(caller, 40, {{stable.address(), 32}, {canary.address(), 8}}));
  ASSERT_THAT(rules.set_routes("lab.Lab", {{"track", "canary", 0}}), Succeeds());
  EXPECT_TRUE(comes_to(caller, 40, {{stable.address(), 40}}));
  ASSERT_THAT(rules.set_routes("lab.Lab", {}), Succeeds());
  ASSERT_THAT(rules.set_weight(stable.address(), {}), Succeeds());
  EXPECT_TRUE(comes_to(caller, 40, even));
}

TEST_F(RulesTest, AChangeOfRoutesKeepsWhatAnotherWritesMeanwhile) {
  const Node first(settings());
  const Node second(settings());
  ASSERT_THAT(second.runtime.registry().set_routes("lab.Lab", {{"track", "old", 1}}), Succeeds());
  bool raced = false;
  const auto add = [&](std::vector<Route>& routes) {
    if (!std::exchange(raced, true)) {
      // The node is made anew, so its own version is the same.
      EXPECT_THAT(second.runtime.registry().set_routes("lab.Lab", {}), Succeeds());
      EXPECT_THAT(second.runtime.registry().set_routes("lab.Lab", {{"track", "theirs", 2}}), Succeeds());
    }
    routes.push_back({"track", "ours", 3});
    return Status();
  };
  ASSERT_THAT(first.runtime.registry().change_routes("lab.Lab", add), Succeeds());
  EXPECT_THAT(Node(settings()).runtime.lookup("lab.Lab")->rules.routes,
              ElementsAre(Route{"track", "theirs", 2}, Route{"track", "ours", 3}));
}

TEST_F(RulesTest, AChangeOfRoutesStartsFromThoseThatZooKeeperHasLost) {
  Node node(settings(zookeeper.endpoint().to_string(), 3s));
  ASSERT_THAT(node.runtime.registry().set_routes("lab.Lab", {{"track", "old", 1}}), Succeeds());
  ASSERT_EQ(node.runtime.lookup("lab.Lab")->rules.routes.size(), 1U);
  stop_zookeeper();
  zookeeper.wipe();
  restart_zookeeper();
  ASSERT_TRUE(eventually([&] { return node.log.has("ZooKeeper has lost /roost/routes/"); }));
  const auto add = [](std::vector<Route>& routes) {
    routes.push_back({"track", "new", 2});
    return Status();
  };
  ASSERT_THAT(node.runtime.registry().change_routes("lab.Lab", add), Succeeds());
  EXPECT_THAT(Node(settings()).runtime.lookup("lab.Lab")->rules.routes,
              ElementsAre(Route{"track", "old", 1}, Route{"track", "new", 2}));
}

TEST_F(RulesTest, AnUnreadableRuleIsReportedAndItsLastGoodFormStays) {
  const std::array servers{LabServer(settings()), LabServer(settings())};
  const std::string path = "/roost/weights/" + servers[0].address();
  tree->put(path, "\xEF\xBB\xBF{\r\n  \"weight\": 0\r\n}\r\n");
  Node caller(settings());
  ASSERT_THAT(spread(caller.lab(), 4), ElementsAre(Pair(servers[1].address(), 4)));
  tree->put(path, "{\"weight\": ");
  ASSERT_TRUE(eventually([&] { return caller.log.has(path + ", so its last good form stays"); }));
  EXPECT_THAT(spread(caller.lab(), 4), ElementsAre(Pair(servers[1].address(), 4)));
  tree->remove(path);
  EXPECT_TRUE(comes_to(caller, 4, {{servers[0].address(), 2}, {servers[1].address(), 2}}));
}

TEST_F(RulesTest, ACordonOutlastsAWipeAndARestartUntilItIsLifted) {
  const std::array servers{LabServer(patient_settings()), LabServer(patient_settings())};
  for (const LabServer& server : servers) tree->put(lab_node(server.address()));
  tree->put("/roost/cordons/" + servers[0].address());
  std::optional<Node> caller(with_state());
  ASSERT_THAT(spread(caller->lab(), 4), ElementsAre(Pair(servers[1].address(), 4)));

  stop_zookeeper();
  zookeeper.wipe();
  restart_zookeeper();
  for (const LabServer& server : servers) tree->put(lab_node(server.address()), "Again");
  ASSERT_TRUE(eventually([&] { return caller->log.has("ZooKeeper has lost /roost/cordons/"); }));
  EXPECT_THAT(spread(caller->lab(), 4), ElementsAre(Pair(servers[1].address(), 4)));
  caller.emplace(with_state());
  EXPECT_THAT(spread(caller->lab(), 4), ElementsAre(Pair(servers[1].address(), 4)));

  ASSERT_THAT(Node(settings()).runtime.registry().uncordon(servers[0].address()), Succeeds());
  EXPECT_TRUE(comes_to(*caller, 4, {{servers[0].address(), 2}, {servers[1].address(), 2}}));
}

TEST_F(RulesTest, AProviderThatHasNotReturnedSinceAWipeIsCalledHoweverManyHave) {
  const std::array servers{LabServer(patient_settings()), LabServer(patient_settings()),
                           LabServer(patient_settings())};
  for (const LabServer& server : servers) tree->put(lab_node(server.address()));
  const Spread even{{servers[0].address(), 2}, {servers[1].address(), 2}, {servers[2].address(), 2}};
  Relay relay(zookeeper.endpoint());
  Settings relayed = with_state();
  relayed.registry = "zk://" + relay.address();
  ASSERT_EQ(spread(Node(relayed).lab(), 6), even);
  Node running(settings(relay.address(), 3s));
  ASSERT_EQ(spread(running.lab(), 6), even);

  relay.black_hole();
  stop_zookeeper();
  zookeeper.wipe();
  restart_zookeeper();
  tree->put(lab_node(servers[0].address()));
  tree->put(lab_node(servers[1].address()));
  Node from_snapshot(relayed);
  ASSERT_EQ(spread(from_snapshot.lab(), 6), even);
  relay.heal();
  for (Node* caller : {&running, &from_snapshot}) {
    ASSERT_TRUE(eventually([&] { return caller->runtime.lookup("lab.Lab")->providers.size() == 2; }));
    EXPECT_TRUE(comes_to(*caller, 6, even));
  }
}

TEST_F(RulesTest, AClientStartsFromItsSnapshotDuringAnOutageAndReportsADamagedOne) {
  const std::array servers{LabServer(patient_settings()), LabServer(patient_settings())};
  for (const LabServer& server : servers) tree->put(lab_node(server.address()));
  tree->put("/roost/cordons/" + servers[0].address());
  ASSERT_THAT(Node(with_state()).lab().blocking().Echo(note("")), Succeeds());
  stop_zookeeper();
  EXPECT_THAT(spread(Node(with_state()).lab(), 4), ElementsAre(Pair(servers[1].address(), 4)));

  // Version 1, as it must always be read.
  const std::string whole =
      fmt::format(R"({{"version":1,"directory":"/register/lab.Lab","nodes":{{"{}":"{{\"version\":1}}"}}}})",
                  servers[1].address());
  std::ofstream(snapshot()) << whole;
  EXPECT_THAT(Node(with_state()).lab().blocking().Echo(note("")), Succeeds());

  Settings impatient = with_state();
  impatient.zookeeper.wait = 100ms;
  for (const std::string& damaged : {whole.substr(0, 60), std::string(), std::string(R"({"version":2})")}) {
    std::ofstream(snapshot()) << damaged;
    Node caller(impatient);
    EXPECT_THAT(caller.lab().blocking().Echo(note("")), Fails(Code::unavailable, "registry unreachable"));
    EXPECT_TRUE(caller.log.has("ignoring the snapshot " + snapshot())) << damaged;
  }
  restart_zookeeper();
  EXPECT_THAT(Node(with_state()).lab().blocking().Echo(note("")), Succeeds());
}

TEST_F(RulesTest, ACallOutlivesItsProvidersNodeAndThenItsConnectionCloses) {
  LabServer leaver(patient_settings());
  Relay relay(leaver.server.address());
  tree->put(lab_node(relay.address()));
  Node caller(settings());
  const Pending call;
  caller.lab().Block(note(""), call.callback());
  ASSERT_TRUE(eventually([&] { return leaver.bench.entered == 1; }));

  const LabServer stayer(settings());
  tree->remove(lab_node(relay.address()));
  ASSERT_TRUE(comes_to_know(caller, {stayer.address()}));
  EXPECT_THAT(spread(caller.lab(), 10), ElementsAre(Pair(stayer.address(), 10)));
  EXPECT_FALSE(call.done());
  leaver.bench.released = true;
  EXPECT_THAT(call.get(), Succeeds());
  EXPECT_TRUE(eventually([&] { return relay.connections_open() == 0; }));
  spread(caller.lab(), 10);
  EXPECT_EQ(relay.connections_made(), 1U);
}

TEST_F(RulesTest, AListWithMoreWatchesThanOnePacketHoldsSurvivesAReconnectAndOnlyChangesAreRead) {
  const std::string root = fmt::format("/{:r<200}", "");
  const auto node = [&](int port) { return root + lab_node(fmt::format("127.0.0.1:{}", port)); };
  constexpr int kProviders = 5000;  // 1.2 MB of paths.
  for (int port = 1; port <= kProviders; ++port) tree->put(node(port), std::string(200, 'C'));
  Relay relay(zookeeper.endpoint());
  Node caller(settings(relay.address() + root, 60s));
  const auto listed = [&] { return caller.runtime.lookup("lab.Lab")->providers.size(); };
  ASSERT_EQ(listed(), kProviders);

  const std::size_t for_all = relay.bytes_passed();
  tree->remove(node(1));
  ASSERT_TRUE(eventually([&] { return listed() == kProviders - 1; }));
  EXPECT_LT(relay.bytes_passed() - for_all, for_all / 10);

  relay.heal();
  ASSERT_TRUE(eventually([&] { return relay.connections_made() == 2; }));
  tree->remove(node(2));
  EXPECT_TRUE(eventually([&] { return listed() == kProviders - 2; }));
  EXPECT_EQ(relay.connections_made(), 2U);
}

}  // namespace
}  // namespace roost::test
