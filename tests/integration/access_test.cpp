#include "zk/access.h"
#include "integration/zookeeper_test.h"
#include "support/relay.h"

namespace roost::test {
namespace {

class AccessTest : public ZooKeeperTest {
 protected:
  static Settings as(const char* credentials, Settings chosen, const std::vector<const char*>& others = {}) {
    chosen.zookeeper.credentials = credentials;
    for (const char* other : others) {
      chosen.zookeeper.writers += zk::Access::parse(other, "")->writers().at(0).id + ",";
    }
    return chosen;
  }

  std::vector<std::string> all_nodes() const {
    std::list<std::string> paths{"/team"};
    for (const std::string& parent : paths) {
      for (const std::string& name : tree->children(parent)) {
        paths.push_back(fmt::format("{}/{}", parent, name));
      }
    }
    return {paths.begin(), paths.end()};
  }
};

TEST_F(AccessTest, EveryNodeIsClosedToOthersWritesAlsoAfterExpiryAndAnyoneCanCall) {
  Relay relay(zookeeper.endpoint());
  LabServer server(as("alice:secret", settings(relay.address() + "/team", 2s)));
  const std::string path = fmt::format("/team{}", lab_node(server.address()));
  const std::int64_t first_session = owner_of(path);
  relay.black_hole();
  ASSERT_TRUE(eventually([&] { return !tree->has(path); }));
  relay.heal();
  ASSERT_TRUE(eventually([&] { return tree->has(path); }));
  EXPECT_NE(owner_of(path), first_session);
  ASSERT_TRUE(eventually([&] { return server.runtime.registry().cordon("127.0.0.1:1", "").ok(); }));

  EXPECT_GE(all_nodes().size(), 7U);
  for (const std::string& node : all_nodes()) {
    EXPECT_THAT(tree->access(node), ElementsAre("alice writes", "anyone reads")) << node;
  }
  EXPECT_THROW(tree->remove(path), std::runtime_error);
  Node stranger(settings(zookeeper.endpoint().to_string() + "/team", 60s));
  EXPECT_THAT(stranger.lab().blocking().Echo(note("")), Succeeds());
  EXPECT_THAT(
      stranger.runtime.registry().cordon(server.address(), ""),
      Fails(Code::permission_denied, "only alice may write there, and registry-credentials is not set"));
  EXPECT_FALSE(server.log.has("secret"));
}

TEST_F(AccessTest, AWrongPasswordAndAnUnlistedUserAreToldApart) {
  const LabServer server(as("alice:secret", settings()));
  const auto refusal = [this](const char* credentials) {
    Node node(as(credentials, settings()));
    LabBench bench(node.runtime);
    Server refused(node.runtime);
    refused.add(bench);
    return refused.start();
  };
  EXPECT_THAT(refusal("alice:guess"), Fails(Code::permission_denied, "wrong password for 'alice'"));
  EXPECT_THAT(refusal("bob:other"),
              Fails(Code::permission_denied, "only alice may write there, and not 'bob'"));
}

TEST_F(AccessTest, TwoTeamsAndAMonitorShareOneTree) {
  const std::vector everyone{"alice:a", "bob:b", "monitor:m"};
  const LabServer first(as("alice:a", settings(), everyone));
  const LabServer second(as("bob:b", settings(), everyone));
  const std::string writers = first.runtime.settings().zookeeper.writers;
  const Process monitor(command("roost-monitor", {"--listen", "127.0.0.1:0", "--registry-writers", writers}),
                        {"ROOST_REGISTRY_CREDENTIALS=monitor:m"});
  EXPECT_TRUE(eventually([&] { return tree->children("/roost/monitors").size() == 1; })) << monitor.output();
  EXPECT_THAT(tree->access(lab_node(second.address())),
              ElementsAre("alice writes", "anyone reads", "bob writes", "monitor writes"));
  EXPECT_THAT(second.runtime.registry().cordon(first.address(), ""), Succeeds());
  EXPECT_THAT(first.runtime.registry().uncordon(first.address()), Succeeds());
}

}  // namespace
}  // namespace roost::test
