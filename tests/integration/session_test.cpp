// Where ZooKeeper's C client does not do what one would expect.
#include <future>

#include "integration/zookeeper_test.h"
#include "support/fake_dns.h"
#include "support/relay.h"
#include "zk/handle.h"

namespace roost::test {
namespace {

using SessionTest = ZooKeeperTest;

// A reply of ZooKeeper's begins with its size, its request's id, a transaction id and an error code.
constexpr std::size_t kIdOffset = 4;
constexpr std::size_t kErrorOffset = 16;

TEST_F(SessionTest, ATransactionThatMeetsAnUnreportedExpiryFailsAsDisconnected) {
  Relay relay(zookeeper.endpoint());
  EventLoop loop("session", Log());
  std::atomic state = zk::Handle::State::disconnected;
  std::unique_ptr<zk::Handle> handle;
  loop.run_and_wait([&] {
    auto opened = zk::Handle::open(loop, {*Endpoint::parse(relay.address())}, 2s, zk::Access(),
                                   {[&](zk::Handle::State now) { state = now; }, nullptr});
    handle = std::move(*opened);
  });
  const auto commit = [&](zk::Transaction writes) {
    std::promise<zk::Outcome> outcome;
    loop.run_and_wait([&] {
      handle->submit({zk::Request::Kind::commit, {}, zk::Watch::no, std::move(writes)},
                     [&](const zk::Response& response) { outcome.set_value(response.outcome); });
    });
    const zk::Outcome given = outcome.get_future().get();
    loop.run_and_wait([] {});  // So that the promise outlives its use.
    return given;
  };
  ASSERT_TRUE(eventually([&] { return state == zk::Handle::State::connected; }));
  ASSERT_EQ(commit({{zk::Write::Kind::create_ephemeral, "/alive", {}}}), zk::Outcome::ok);
  relay.black_hole();
  ASSERT_TRUE(eventually([&] { return !tree->has("/alive"); }));
  relay.heal();
  ASSERT_TRUE(eventually([&] { return state == zk::Handle::State::expired; }));

  EXPECT_EQ(commit({{zk::Write::Kind::check, "/first", {}}, {zk::Write::Kind::remove, "/second", {}}}),
            zk::Outcome::disconnected);
  loop.run_and_wait([&] { handle.reset(); });
}

// The client's thread races with the one that opens it, so this takes many.
TEST_F(SessionTest, CredentialsHoldThoughTheFirstConnectionIsRefused) {
  Settings chosen = settings();
  chosen.threads = 1;
  chosen.zookeeper.credentials = "alice:secret";
  ASSERT_THAT(Node(chosen).runtime.registry().set_weight("127.0.0.1:1", 1), Succeeds());
  stop_zookeeper();
  std::list<Node> nodes;
  while (nodes.size() < 40) nodes.emplace_back(chosen);
  restart_zookeeper();
  for (Node& node : nodes) EXPECT_THAT(node.runtime.registry().set_weight("127.0.0.1:1", 2), Succeeds());
}

TEST_F(SessionTest, RefusedCredentialsAreReportedAndNotOfferedAgainAtOnce) {
  Relay relay(zookeeper.endpoint());
  relay.alter_reply_to("digest", kErrorOffset, "\xff\xff\xff\x8d");
  Settings chosen = settings(relay.address(), 60s);
  chosen.zookeeper.credentials = "alice:secret";
  chosen.zookeeper.retry_longest = 1h;
  chosen.zookeeper.wait = 1s;
  Node node(chosen);
  EXPECT_THAT(node.runtime.registry().interfaces(), Fails(Code::unavailable, "registry unreachable"));
  EXPECT_TRUE(eventually([&] { return node.log.has("takes no digest credentials"); }));
  EXPECT_EQ(relay.connections_made(), 1U);
}

TEST_F(SessionTest, AReadThatIsThrottledOrAnsweredOutOfTurnIsRepeated) {
  tree->put(lab_node("127.0.0.1:1"));
  for (const auto& [offset, bytes] :
       {std::pair(kErrorOffset, "\xff\xff\xff\x81"), std::pair(kIdOffset, "\x01\x01\x01\x01")}) {
    Relay relay(zookeeper.endpoint());
    Node node(settings(relay.address(), 60s));
    ASSERT_TRUE(comes_to_know(node, {"127.0.0.1:1"}));
    relay.alter_reply_to(lab_node("127.0.0.1:1"), offset, bytes);
    tree->put(lab_node("127.0.0.1:1"), fmt::format("Class{}", offset));
    const std::string expected = fmt::format("Class{}", offset);
    EXPECT_TRUE(eventually([&] {
      const auto listing = node.runtime.lookup("lab.Lab");
      return listing && !listing->providers.empty() && listing->providers[0].implementation == expected;
    }));
    EXPECT_FALSE(node.log.has("skipping"));
  }
}

TEST_F(SessionTest, EachOfAnEvenNumberOfServersIsTriedAgain) {
  Relay first(zookeeper.endpoint());
  Relay second(zookeeper.endpoint());
  // A server that is starting can leave it waiting for two thirds of this.
  const LabServer server(settings(first.address() + "," + second.address(), 30s));
  const std::size_t before = std::max(first.connections_made(), second.connections_made());
  stop_zookeeper();
  EXPECT_TRUE(
      eventually([&] { return std::min(first.connections_made(), second.connections_made()) > before + 1; }));
  restart_zookeeper();
  EXPECT_TRUE(eventually([&] { return server.log.has("same session"); }));
}

TEST_F(SessionTest, ASilentServerDoesNotHoldUpTheFirstConnection) {
  const Socket silent = Socket::listen(1024);
  Relay other(zookeeper.endpoint());
  Settings chosen =
      settings(fmt::format("{},{},{}", silent.address(), other.address(), zookeeper.endpoint()), 120s);
  chosen.threads = 1;
  std::list<Node> nodes;
  while (nodes.size() < 20) nodes.emplace_back(chosen);
  for (Node& node : nodes) ASSERT_THAT(node.runtime.registry().interfaces(), Succeeds());
}

TEST_F(SessionTest, ALoneServerThatLeavesTheFirstConnectionUnansweredIsDialledAgain) {
  const Socket silent = Socket::listen();
  Settings chosen = settings(silent.address(), 120s);
  chosen.zookeeper.retry_longest = 1s;
  const Node node(chosen);
  ASSERT_TRUE(silent.readable(kPatience));
  const Socket unanswered = silent.accept();
  EXPECT_TRUE(silent.readable(kPatience));
}

TEST_F(SessionTest, ASessionOutlivesALostConnectionWhileNoNameResolves) {
  Relay relay(zookeeper.endpoint());
  set_host("fading.test", {"127.0.0.1"});
  const LabServer server(
      settings(fmt::format("fading.test:{}", Endpoint::parse(relay.address())->port()), 60s));
  set_host("fading.test", {});
  relay.heal();
  EXPECT_TRUE(eventually([&] { return server.log.has("same session"); }));
}

}  // namespace
}  // namespace roost::test
