#include <sys/wait.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_future.hpp>
#include <csignal>

#include "directory/evictions.h"
#include "directory/fence.h"
#include "integration/zookeeper_test.h"
#include "io/countdown.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using RegistrationTest = ZooKeeperTest;

TEST_F(RegistrationTest, AServerIsListedFromStartToStopAndNothingElseIs) {
  LabServer server(settings());
  EXPECT_THAT(tree->children("/register"), ElementsAre("lab.Lab"));
  EXPECT_THAT(tree->children(kLabDirectory), ElementsAre(server.address()));
  const auto node = tree->node(lab_node(server.address()));
  EXPECT_NE(node->owner, 0);
  EXPECT_THAT(
      node->data,
      ::testing::StartsWith(
          R"({"version":1,"implementation":"roost::test::LabBench","protocols":["roost","grpc","http"],"instance":")"));
  EXPECT_THAT(server.server.stop(), Succeeds());
  EXPECT_THAT(tree->children(kLabDirectory), IsEmpty());
  EXPECT_THAT(tree->children("/roost/instances"), IsEmpty());
}

TEST_F(RegistrationTest, TheServersOfARuntimeShareOneSession) {
  LabServer first(settings());
  Server second(first.runtime);
  second.add(first.bench);
  ASSERT_THAT(second.start(), Succeeds());
  EXPECT_EQ(owner_of(lab_node(first.address())), owner_of(lab_node(second.address().to_string())));
  EXPECT_EQ(first.log.lines_with("connected to").size(), 1U);
}

TEST_F(RegistrationTest, AChrootOfAnyDepthIsCreatedAndHoldsEverything) {
  Settings rooted = settings();
  rooted.registry += "/teams/shop/";
  LabServer server(rooted);
  EXPECT_THAT(tree->children("/"), ElementsAre("teams", "zookeeper"));
  EXPECT_TRUE(tree->has("/teams/shop" + lab_node(server.address())));
  Node inside(rooted);
  Node outside(settings());
  EXPECT_THAT(known_to(inside), ElementsAre(server.address()));
  EXPECT_THAT(known_to(outside), IsEmpty());
  ASSERT_THAT(server.server.stop(), Succeeds());
  EXPECT_TRUE(comes_to_know(inside, {}));
}

TEST_F(RegistrationTest, NothingIsPublishedBeforeStartOrAfterAFailedOne) {
  const Socket taken = Socket::listen();
  Node node(settings());
  LabBench bench(node.runtime);
  Server server(node.runtime, {.listen = taken.address()});
  server.add(bench);
  EXPECT_THAT(node.runtime.lookup("lab.Lab")->providers, IsEmpty());
  EXPECT_THAT(server.start(), Fails(Code::unavailable, "cannot listen"));
  EXPECT_FALSE(tree->has("/register"));
}

TEST_F(RegistrationTest, AServerAnswersAsSoonAsItIsListed) {
  Node caller(settings());
  for (int round = 0; round < 10; ++round) {
    const Countdown called;
    const Subscription calling = caller.runtime.watch("lab.Lab", [&](const Result<Listing>& listing) {
      if (listing->providers.empty()) return;
      EXPECT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
      called.arrive();
    });
    LabServer server(settings());
    ASSERT_TRUE(called.wait_for(kPatience));
    ASSERT_THAT(server.server.stop(), Succeeds());
    ASSERT_TRUE(comes_to_know(caller, {}));
  }
}

TEST_F(RegistrationTest, ARefusalByZooKeeperFailsTheStart) {
  tree->put("/register");
  tree->make_read_only("/register");
  EXPECT_THAT([&] { const LabServer server(settings()); },
              ::testing::ThrowsMessage<Exception>(
                  HasSubstr("PERMISSION_DENIED: ZooKeeper could not create /register/lab.Lab")));
}

TEST_F(RegistrationTest, AWildcardAndPortZeroBecomeAnAddressThatCanBeDialled) {
  Settings wildcard = settings();
  wildcard.server.listen = "0.0.0.0:0";
  LabServer routed(wildcard);
  EXPECT_TRUE(routed.log.has("advertising " + routed.address() + " (it routes to the registry"));
  EXPECT_TRUE(routed.log.has("other hosts cannot dial"));
  wildcard.server.advertise_from = "lo";
  const LabServer ruled(wildcard);
  wildcard.server.advertise = "127.0.0.7";
  const LabServer told(wildcard);
  EXPECT_EQ(routed.server.address().host(), "127.0.0.1");
  EXPECT_EQ(told.server.address().host(), "127.0.0.7");
  EXPECT_THAT(tree->children(kLabDirectory),
              UnorderedElementsAre(routed.address(), ruled.address(), told.address()));
  Node caller(settings());
  EXPECT_EQ(spread(caller.lab(), 3).size(), 3U);
}

TEST_F(RegistrationTest, AnIpv6AddressSurvivesTheRegistry) {
  Settings ipv6 = settings();
  ipv6.server.advertise = "[::ffff:127.0.0.1]";  // It can be dialled even on a host with no IPv6 address.
  LabServer server(ipv6);
  EXPECT_THAT(tree->children(kLabDirectory), ElementsAre(::testing::StartsWith("[::ffff:127.0.0.1]:")));
  EXPECT_EQ(server.lab().blocking().Echo(note(""))->served_by(), server.address());
}

TEST_F(RegistrationTest, ItReturnsAfterItsSessionExpires) {
  Relay relay(zookeeper.endpoint());
  const LabServer server(settings(relay.address(), 2s));
  const std::string path = lab_node(server.address());
  const std::int64_t first = owner_of(path);
  relay.black_hole();
  ASSERT_TRUE(eventually([&] { return !tree->has(path); }));
  relay.heal();
  ASSERT_TRUE(eventually([&] { return tree->has(path); }));
  EXPECT_NE(owner_of(path), first);
}

TEST_F(RegistrationTest, ItTakesOverTheNodeOfItsOwnLingeringSession) {
  Relay relay(zookeeper.endpoint());
  const LabServer server(settings(relay.address(), 3s));
  const std::string path = lab_node(server.address());
  const std::int64_t first = owner_of(path);
  // ZooKeeper's ping: a length of 8, the id -2 and the operation 11. It keeps the old session, and so its
  // node.
  relay.keep_alive_with(std::string("\0\0\0\x08\xff\xff\xff\xfe\0\0\0\x0b", 12));
  relay.black_hole();
  ASSERT_TRUE(eventually([&] { return server.log.has("giving up the ZooKeeper session"); }));
  EXPECT_EQ(owner_of(path), first);
  relay.heal();
  ASSERT_TRUE(eventually([&] {
    const std::int64_t owner = owner_of(path);
    EXPECT_NE(owner, 0) << "there was a gap";
    return owner != first;
  }));
  EXPECT_TRUE(eventually([&] { return server.log.has(fmt::format("new session {:#x}", owner_of(path))); }));
  EXPECT_THAT(tree->children(kLabDirectory), ElementsAre(server.address()));
}

TEST_F(RegistrationTest, ALostReplyToItsCreationLeavesOneNodeOfTheLiveSession) {
  tree->put(kLabDirectory);
  tree->put("/roost/evictions");
  Relay relay(zookeeper.endpoint());
  relay.lose_reply_to("\"implementation\"");
  const LabServer server(settings(relay.address(), 60s));
  EXPECT_EQ(relay.replies_lost(), 1U);
  EXPECT_EQ(server.log.lines_with("registered /register/").size(), 1U);
  EXPECT_THAT(tree->children(kLabDirectory), ElementsAre(server.address()));
  EXPECT_TRUE(server.log.has(fmt::format("same session {:#x}", owner_of(lab_node(server.address())))));
}

TEST_F(RegistrationTest, ItReturnsAfterSomebodyDeletesItsNode) {
  const LabServer server(settings());
  for (int round = 0; round < 3; ++round) {
    tree->remove(lab_node(server.address()));
    ASSERT_TRUE(eventually([&] { return tree->has(lab_node(server.address())); }));
  }
}

TEST_F(RegistrationTest, ItRestoresDataThatSomebodyOverwrites) {
  LabServer server(settings());
  const std::string path = lab_node(server.address());
  const std::string data = tree->node(path)->data;
  tree->put(path, R"({"weight":50})");
  EXPECT_TRUE(eventually([&] { return tree->node(path)->data == data; }));
}

TEST_F(RegistrationTest, ARestartOnTheSamePortIsCallableAtOnceAndOutlivesTheOldSession) {
  const Socket port = Socket::reserve();
  Process old(command("lab-server", {"--listen", port.address(), "--session-timeout", "4s"}));
  old.await("registered /register/");
  Settings slow_redial = settings();
  slow_redial.client.redial_first = slow_redial.client.redial_longest = 1h;
  Node caller(slow_redial);
  ASSERT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
  const Provider before = caller.runtime.lookup("lab.Lab")->providers.at(0);
  const std::int64_t old_session = owner_of(lab_node(port.address()));
  old.signal(SIGKILL);
  old.wait();
  EXPECT_THAT(caller.lab().blocking().Echo(note("")), Fails(Code::unavailable, ""));

  Settings same_port = settings();
  same_port.server.listen = port.address();
  const LabServer successor(same_port);
  const std::int64_t new_session = owner_of(lab_node(port.address()));
  EXPECT_NE(new_session, old_session);
  ASSERT_TRUE(eventually(
      [&] { return caller.runtime.lookup("lab.Lab")->providers.at(0).instance != before.instance; }));
  EXPECT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());

  ASSERT_TRUE(eventually([&] { return !zookeeper.has_session(old_session); }));
  EXPECT_EQ(owner_of(lab_node(port.address())), new_session);
  EXPECT_THAT(known_to(caller), ElementsAre(port.address()));
}

TEST_F(RegistrationTest, TwoLiveServersOnOneAddressNeitherFightNorRemoveEachOther) {
  Settings shared = settings();
  shared.server.advertise = "127.0.0.1:1";
  const std::string path = lab_node(shared.server.advertise);
  LabServer first(shared);
  const std::int64_t first_session = owner_of(path);
  std::optional<LabServer> second(shared);
  ASSERT_TRUE(eventually([&] { return first.log.has("has taken over"); }));
  EXPECT_NE(owner_of(path), first_session);

  second.reset();
  ASSERT_TRUE(eventually([&] { return owner_of(path) == first_session; }));
  second.emplace(shared);
  const std::int64_t second_session = owner_of(path);
  EXPECT_THAT(first.server.stop(), Succeeds());
  EXPECT_EQ(owner_of(path), second_session);
  EXPECT_EQ(second->log.lines_with("registered").size(), 1U);
}

TEST_F(RegistrationTest, ItStartsAndStopsInBoundedTimeWhileZooKeeperIsDownAndRegistersWhenItIsBack) {
  stop_zookeeper();
  Settings impatient = settings();
  impatient.zookeeper.wait = 100ms;
  impatient.zookeeper.session_timeout = 6s;
  LabServer server(impatient);
  EXPECT_TRUE(server.log.has("will register as soon as it can"));
  EXPECT_THAT(server.lab(server.address()).blocking().Echo(note("")), Succeeds());
  restart_zookeeper();
  ASSERT_TRUE(eventually([&] { return tree->has(lab_node(server.address())); }));
  stop_zookeeper();
  EXPECT_THAT(server.server.stop(), Succeeds());
  EXPECT_TRUE(server.log.has("could not deregister"));
}

TEST_F(RegistrationTest, WithZooKeeperDownDeregisteringTakesAtMostHalfOfTheDrainTimeout) {
  Settings brief = settings();
  brief.server.drain_timeout = 2s;
  LabServer server(brief);
  stop_zookeeper();
  EXPECT_THAT(server.server.stop(), Succeeds());
  EXPECT_THAT(server.log.lines_with("could not deregister"), ElementsAre(::testing::EndsWith("within 1s")));
}

TEST_F(RegistrationTest, TheSessionTimeoutThatZooKeeperGrantsIsLoggedAndAMetric) {
  const LabServer server(settings(zookeeper.endpoint().to_string(), 1h));
  EXPECT_THAT(server.log.lines_with("connected to"), ElementsAre(HasSubstr("timeout 2m)")));
  EXPECT_THAT(server.runtime.metrics(), HasSubstr("roost_registry_session_timeout_seconds 120\n"));
}

TEST_F(RegistrationTest, AForkedChildsCallFailsClearlyAndItsExitLeavesTheParentAlone) {
  std::optional<LabServer> server(settings());
  const auto lab = server->lab().blocking();
  ASSERT_THAT(lab.Echo(note("")), Succeeds());
  const std::int64_t session = owner_of(lab_node(server->address()));
  const pid_t child = fork();
  if (child == 0) {
    const auto reply = lab.Echo(note(""));
    server.reset();
    _exit(!reply && reply.error().message().find("forked child") != std::string::npos ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(lab.Echo(note("")), Succeeds());
  EXPECT_EQ(owner_of(lab_node(server->address())), session);
}

// The fence itself, with the race staged between reading and writing.
class Fence : public ZooKeeperTest {
 protected:
  Fence() { shared.server.advertise = "127.0.0.1:1"; }

  template <class Value>
  Value await(asio::awaitable<Value> operation) {
    return asio::co_spawn(session.loop().executor(), std::move(operation), asio::use_future).get();
  }

  void SetUp() override {
    ASSERT_TRUE(eventually([&] { return await(session.get("/")).ok(); }));
  }

  Settings shared = settings();
  std::string path = lab_node("127.0.0.1:1");
  zk::Session session{{{zookeeper.endpoint()}, {}}, shared.zookeeper, Log()};
};

TEST_F(Fence, ARemovalPlannedBeforeATakeoverMissesTheSuccessor) {
  const LabServer first(shared);
  const auto read = await(FencedNode::read(session, kLabDirectory, "127.0.0.1:1"));
  const LabServer successor(shared);
  const std::int64_t owner = owner_of(path);
  zk::Transaction writes;
  read->add_removal(writes);
  EXPECT_EQ(await(session.commit(writes)).outcome, zk::Outcome::bad_version);
  EXPECT_EQ(owner_of(path), owner);
}

TEST_F(Fence, NoWriteOfAMonitorLandsOnceItsTermHasEnded) {
  LabServer server(shared);
  v1::EvictionRecord record;
  record.set_instance(server.runtime.lookup("lab.Lab")->providers.at(0).instance);
  record.set_address("127.0.0.1:1");
  record.add_interfaces("lab.Lab");
  tree->put("/roost/evictions/other");
  const std::string ended = "/roost/leader/ended";
  const auto is_fenced = Fails(Code::unavailable, "no longer the elected one");
  EXPECT_THAT(await(record_eviction(session, ended, record)), is_fenced);
  EXPECT_THAT(await(remove_nodes(session, ended, record)), is_fenced);
  EXPECT_THAT(await(remove_eviction(session, ended, "other")), is_fenced);
  EXPECT_THAT(tree->children("/roost/evictions"), ElementsAre("other"));
  EXPECT_EQ(server.log.lines_with("registered").size(), 1U);
}

TEST_F(Fence, AnEvictionOfAPredecessorIsRecordedAndSparesTheSuccessor) {
  const LabServer successor(shared);
  v1::EvictionRecord record;
  record.set_instance("predecessor");
  record.set_address("127.0.0.1:1");
  for (const char* interface : {"lab.Lab", "lab.Lab", "never.Registered"}) record.add_interfaces(interface);
  EXPECT_THAT(await(record_eviction(session, "/", record)), Succeeds());
  EXPECT_THAT(tree->children("/roost/evictions"), ElementsAre("predecessor"));
  EXPECT_TRUE(tree->has(path));
  EXPECT_EQ(successor.log.lines_with("registered").size(), 1U);
}

}  // namespace
}  // namespace roost::test
