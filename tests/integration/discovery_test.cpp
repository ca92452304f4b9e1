#include <csignal>

#include "integration/zookeeper_test.h"
#include "io/countdown.h"
#include "support/fake_dns.h"
#include "support/relay.h"
#include "zk/handle.h"

namespace roost::test {
namespace {

using ::testing::Pair;
using DiscoveryTest = ZooKeeperTest;

TEST_F(DiscoveryTest, AClientFindsEveryProviderByNameAndSpreadsItsCalls) {
  const std::array servers{LabServer(settings()), LabServer(settings()), LabServer(settings())};
  Node caller(settings());
  EXPECT_THAT(spread(caller.lab(), 30),
              UnorderedElementsAre(Pair(servers[0].address(), 10), Pair(servers[1].address(), 10),
                                   Pair(servers[2].address(), 10)));
  const auto listing = caller.runtime.lookup("lab.Lab");
  EXPECT_THAT(listing->providers,
              ::testing::Each(::testing::Field(&Provider::implementation, "roost::test::LabBench")));
  EXPECT_EQ(listing->providers.size(), 3U);
}

TEST_F(DiscoveryTest, AProgramThatAServerStartsInheritsNoSocketOfItsSession) {
  const auto before = inheritable_sockets();
  const LabServer server(settings());
  EXPECT_LE(inheritable_sockets(), before);
}

TEST_F(DiscoveryTest, CallsFailOverFromAKilledProviderThatIsStillListed) {
  const LabServer survivor(settings());
  const Socket port = Socket::reserve();
  Process victim(command("lab-server", {"--listen", port.address()}));
  const std::string address = victim.await("registered /register/lab.Lab/");
  victim.signal(SIGKILL);
  victim.wait();
  Node caller(settings());
  EXPECT_THAT(spread(caller.lab(), 20), ElementsAre(Pair(survivor.address(), 20)));
  EXPECT_THAT(known_to(caller), UnorderedElementsAre(survivor.address(), address));
}

TEST_F(DiscoveryTest, AStrangerOnTheAddressOfAVanishedProviderGetsNoCall) {
  const Socket port = Socket::reserve();
  Settings listed = settings();
  Settings unlisted = patient_settings();
  listed.server.listen = unlisted.server.listen = port.address();
  std::optional<LabServer> server(listed);
  std::array callers{Node(settings()), Node(settings())};
  ASSERT_THAT(callers[0].lab().blocking().Echo(note("")), Succeeds());
  ASSERT_THAT(known_to(callers[1]), ElementsAre(port.address()));
  server.emplace(unlisted);
  for (Node& caller : callers) {
    ASSERT_TRUE(comes_to_know(caller, {}));
    EXPECT_THAT(caller.lab().blocking().Echo(note("")), Fails(Code::unavailable, "none registered"));
    ASSERT_THAT(caller.lab(port.address()).blocking().Work(note("")), Succeeds());
    EXPECT_THAT(caller.lab().blocking().Echo(note("")), Fails(Code::unavailable, "none registered"));
  }
  EXPECT_EQ(server->bench.entered, 0);
}

TEST_F(DiscoveryTest, AVanishedProviderIsCalledUntilItDrainsAndThenNotEvenDialled) {
  LabServer server;
  const Relay relay(server.server.address());
  const std::string instance = server.runtime.lookup("lab.Lab")->providers.at(0).instance;
  tree->put(lab_node(relay.address()), fmt::format(R"({{"instance": "{}"}})", instance));
  Node caller(settings());
  ASSERT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
  tree->remove(lab_node(relay.address()));
  ASSERT_TRUE(comes_to_know(caller, {}));
  ASSERT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
  ASSERT_THAT(server.server.stop(), Succeeds());
  // Any change of the list has the caller review its providers at once.
  tree->put(lab_node("not-an-address"));
  ASSERT_TRUE(eventually([&] { return caller.runtime.lookup("lab.Lab")->unreadable == 1; }));
  EXPECT_THAT(caller.lab().blocking().Echo(note("")), Fails(Code::unavailable, "none registered"));
  EXPECT_EQ(relay.connections_made(), 1U);
}

TEST_F(DiscoveryTest, AServerThatRestartedDuringAnOutageIsKeptThroughAWipe) {
  const LabServer successor;
  tree->put(lab_node(successor.address()), R"({"instance": "its-predecessor"})");
  Node caller(settings(zookeeper.endpoint().to_string(), 3s));
  ASSERT_THAT(known_to(caller), ElementsAre(successor.address()));
  stop_zookeeper();
  zookeeper.wipe();
  restart_zookeeper();
  ASSERT_TRUE(comes_to_know(caller, {}));
  EXPECT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
}

TEST_F(DiscoveryTest, NoProvidersAndRegistryUnreachableAreDifferentErrors) {
  Settings impatient = settings(zookeeper.endpoint().to_string(), 6s);
  impatient.zookeeper.wait = 100ms;
  Node connected(impatient);
  ASSERT_TRUE(eventually([&] { return connected.runtime.lookup("lab.Lab").ok(); }));
  const auto none = connected.lab().blocking().Echo(note(""));
  EXPECT_THAT(none, CallFails(Code::unavailable, Execution::did_not_run,
                              "no providers of lab.Lab in " + zookeeper.url()));
  EXPECT_EQ(none.error().cause(), Cause::no_providers);

  stop_zookeeper();
  // That nobody was registered a while ago says nothing about now.
  EXPECT_TRUE(eventually([&] {
    return connected.lab().blocking().Echo(note("")).error().cause() == Cause::registry_unreachable;
  }));
  Node cut_off(impatient);
  const auto unreachable = cut_off.lab().blocking().Echo(note(""));
  EXPECT_THAT(unreachable, CallFails(Code::unavailable, Execution::did_not_run,
                                     "registry unreachable: " + zookeeper.url()));
  EXPECT_EQ(unreachable.error().cause(), Cause::registry_unreachable);
  EXPECT_EQ(cut_off.runtime.lookup("other.Name").error().cause(), Cause::registry_unreachable);

  const auto hurried = Node(settings()).lab().blocking().Echo(20ms, note(""));
  EXPECT_THAT(hurried, CallFails(Code::deadline_exceeded, Execution::did_not_run,
                                 "waiting for the list of providers"));
  EXPECT_EQ(hurried.error().cause(), Cause::registry_unreachable);

  restart_zookeeper();
  const LabServer server(settings());
  EXPECT_TRUE(eventually([&] { return cut_off.lab().blocking().Echo(note("")).ok(); }));
}

TEST_F(DiscoveryTest, ACachedListIsUsedEvenOnceTheRegistryCountsAsUnreachable) {
  const LabServer server(patient_settings());
  tree->put(lab_node(server.address()));
  Settings impatient = settings(zookeeper.endpoint().to_string(), 6s);
  impatient.zookeeper.wait = 100ms;
  Node caller(impatient);
  ASSERT_TRUE(comes_to_know(caller, {server.address()}));
  ASSERT_TRUE(eventually([&] { return caller.runtime.lookup("other.Name").ok(); }));
  stop_zookeeper();
  ASSERT_TRUE(eventually([&] { return !caller.runtime.lookup("other.Name").ok(); }));
  EXPECT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
}

TEST_F(DiscoveryTest, AWatchWorksBeforeItsDirectoryExistsAndAfterItIsRecreated) {
  Node caller(settings());
  for (const std::string address : {"127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3"}) {
    ASSERT_TRUE(comes_to_know(caller, {}));
    tree->put(lab_node(address));
    ASSERT_TRUE(comes_to_know(caller, {address}));
    tree->remove("/register");
  }
}

TEST_F(DiscoveryTest, UnreadableEntriesAreSkippedAndCountedUntilTheyAreMended) {
  const LabServer server(patient_settings());
  tree->put(lab_node(server.address()), "com.example.LabImpl");
  tree->put(lab_node("127.0.0.1:1"), "{\"garbled");
  tree->put(lab_node("127.0.0.1:2"), std::string(900'000, 'x'));
  tree->put(lab_node("127.0.0.1:3"), R"({"version": 2})");
  tree->put(lab_node("not-an-address"));
  tree->put(lab_node("127.0.0.1:4"), R"({"version": 1, "protocols": ["thrift"], "new": true})");
  Settings forgetful = settings();
  forgetful.zookeeper.keep_vanished = 0s;
  Node caller(forgetful);
  EXPECT_THAT(known_to(caller), UnorderedElementsAre(server.address(), "127.0.0.1:4"));
  EXPECT_EQ(caller.runtime.lookup("lab.Lab")->unreadable, 4U);
  EXPECT_THAT(spread(caller.lab(), 4), ElementsAre(Pair(server.address(), 4)));

  tree->put(lab_node("127.0.0.1:1"), "");
  tree->remove(lab_node(server.address()));
  ASSERT_TRUE(comes_to_know(caller, {"127.0.0.1:1", "127.0.0.1:4"}));
  tree->remove(lab_node("127.0.0.1:1"));
  ASSERT_TRUE(comes_to_know(caller, {"127.0.0.1:4"}));
  EXPECT_THAT(caller.lab().blocking().Echo(note("")),
              Fails(Code::unavailable, "1 without a protocol that this client speaks; 3 unreadable"));
  EXPECT_EQ(caller.log.lines_with("skipping").size(), 4U);
}

TEST_F(DiscoveryTest, CallsGoOnThroughAnExpiredSessionAndTheNewOneReadsEverythingAgain) {
  const LabServer stays(settings());
  tree->put(lab_node("127.0.0.1:1"), "Goes");
  tree->put(lab_node("127.0.0.1:2"), "Before");
  Relay relay(zookeeper.endpoint());
  LabServer caller(settings(relay.address(), 2s));  // Its own node shows when its session has expired.
  ASSERT_EQ(known_to(caller).size(), 4U);
  const auto implementation = [&] {
    return caller.runtime.lookup("lab.Lab")->providers.at(0).implementation;
  };

  relay.black_hole();
  tree->remove(lab_node("127.0.0.1:1"));
  tree->put(lab_node("127.0.0.1:2"), "Meanwhile");
  ASSERT_TRUE(eventually([&] {
    EXPECT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
    return !tree->has(lab_node(caller.address()));
  }));
  EXPECT_EQ(known_to(caller).size(), 4U);

  relay.heal();
  ASSERT_TRUE(comes_to_know(caller, {"127.0.0.1:2", stays.address(), caller.address()}));
  EXPECT_EQ(implementation(), "Meanwhile");
  tree->put(lab_node("127.0.0.1:2"), "After");
  EXPECT_TRUE(eventually([&] { return implementation() == "After"; }));
}

TEST_F(DiscoveryTest, ABlockedListenerAndAHundredWatchesDoNotHoldUpRegisteringAgain) {
  const auto name = [](int index) { return fmt::format("many.Service{}", index); };
  Relay relay(zookeeper.endpoint());
  std::optional<LabServer> server(settings(relay.address(), 2s));
  const std::string path = lab_node(server->address());
  const Countdown release;
  std::atomic<int> blocked = 0;
  std::atomic<int> informed = 0;
  std::vector<Subscription> subscriptions(100);
  for (int index = 0; index < 100; ++index) {
    ASSERT_THAT(server->runtime.lookup(name(index)), Succeeds());
    subscriptions.at(static_cast<std::size_t>(index)) =
        server->runtime.watch(name(index), [&](const Result<Listing>& listing) {
          EXPECT_EQ(this_thread_name(), "roost-worker");
          ++blocked;
          release.wait();
          informed += static_cast<int>(listing->providers.size());
        });
  }
  EXPECT_TRUE(eventually([&] { return blocked == 1; }));

  for (int index = 0; index < 100; ++index) {
    if (index == 50) relay.black_hole();
    tree->put(fmt::format("/register/{}/127.0.0.1:1", name(index)));
  }
  EXPECT_TRUE(eventually([&] { return !tree->has(path); }));
  relay.heal();
  EXPECT_TRUE(eventually([&] { return tree->has(path); }));
  EXPECT_EQ(blocked, 1);
  release.arrive();
  EXPECT_TRUE(eventually([&] { return informed == 100; }));
  server.reset();  // Before its subscriptions.
}

TEST_F(DiscoveryTest, ARuntimeCanCloseDuringAListenerAndAListenerCanEndItself) {
  std::optional<Node> node(settings());
  const Countdown entered;
  const Countdown subscribed;
  const Countdown closed;
  std::atomic<bool> closing = false;
  std::atomic<int> finished = 0;
  Subscription subscription;
  subscription = node->runtime.watch("lab.Lab", [&](const Result<Listing>& /*listing*/) {
    subscribed.wait();
    entered.arrive();
    EXPECT_TRUE(eventually([&] { return closing.load(); }));
    EXPECT_FALSE(closed.wait_for(500ms));
    subscription.reset();
    ++finished;
  });
  subscribed.arrive();
  ASSERT_TRUE(entered.wait_for(kPatience));
  for (int port = 1; port <= 50; ++port) tree->put(lab_node(fmt::format("127.0.0.1:{}", port)));
  closing = true;
  node.reset();
  closed.arrive();
  EXPECT_EQ(finished, 1);
}

TEST_F(DiscoveryTest, WhatAClosedHandleHadQueuedIsIgnoredAndEachRequestEndsOnce) {
  EventLoop loop("test-loop", Log());
  int events = 0;
  int requests = 0;
  int endings = 0;
  // The loop is held until the handle has gone, so the news of its connection is still queued then.
  loop.run_and_wait([&] {
    const auto handle = zk::Handle::open(
        loop, {zookeeper.endpoint()}, 60s, zk::Access(),
        {[&](zk::Handle::State /*state*/) { ++events; }, [&](const std::string& /*path*/) { ++events; }});
    EXPECT_TRUE(eventually([&] {
      ++requests;
      (*handle)->submit(
          {zk::Request::Kind::commit, {}, zk::Watch::no, {{zk::Write::Kind::create, "/made", {}}}},
          [&](const zk::Response& /*response*/) { ++endings; });
      return tree->has("/made");
    }));
  });
  loop.stop();
  EXPECT_EQ(events, 0);
  EXPECT_EQ(endings, requests);
}

TEST_F(DiscoveryTest, PathsRegistrationsAndWatchesAreRebuiltAfterAWipe) {
  // Having seen many transactions, the old sessions are refused by the empty server but never told of expiry.
  for (int write = 0; write < 300; ++write) tree->put("/filler", std::to_string(write));
  const Settings brief = settings(zookeeper.endpoint().to_string() + "/chroot", 3s);
  const LabServer server(brief);
  Node caller(brief);
  ASSERT_THAT(known_to(caller), ElementsAre(server.address()));

  stop_zookeeper();
  zookeeper.wipe();
  restart_zookeeper();
  ASSERT_TRUE(eventually([&] { return tree->has("/chroot" + lab_node(server.address())); }));
  EXPECT_TRUE(server.log.has("giving up the ZooKeeper session"));
  tree->put("/chroot" + lab_node("127.0.0.1:1"));
  EXPECT_TRUE(comes_to_know(caller, {server.address(), "127.0.0.1:1"}));
}

TEST_F(DiscoveryTest, OneUnresolvableNameInTheEnsembleIsSkipped) {
  const LabServer server(settings("nowhere.test:2181," + zookeeper.endpoint().to_string(), 60s));
  EXPECT_TRUE(tree->has(lab_node(server.address())));
}

TEST_F(DiscoveryTest, ANameIsResolvedAgainWhenItAppearsAndWhenItMoves) {
  const std::uint16_t port = zookeeper.endpoint().port();
  Settings by_name = settings(fmt::format("moving.test:{}", port), 60s);
  by_name.zookeeper.retry_longest = 200ms;
  by_name.zookeeper.wait = 100ms;
  set_host("moving.test", {});
  LabServer server(by_name);
  EXPECT_THAT(server.lab().blocking().Echo(note("")), Fails(Code::unavailable, "none of its names resolves"));
  set_host("moving.test", {"127.0.0.1"});
  ASSERT_TRUE(eventually([&] { return tree->has(lab_node(server.address())); }));

  const ZooKeeperServer elsewhere("127.0.0.2", port);
  const Observer new_tree(elsewhere);
  set_host("moving.test", {"127.0.0.2"});
  stop_zookeeper();
  EXPECT_TRUE(eventually([&] { return new_tree.has(lab_node(server.address())); }));
}

}  // namespace
}  // namespace roost::test
