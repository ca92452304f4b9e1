#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using ::testing::Pair;

TEST(Discovery, WithNoRegistryAClientFindsItsOwnRuntimesServers) {
  LabServer server;
  EXPECT_EQ(server.lab().blocking().Echo(note(""))->served_by(), server.address());
  const Provider provider = server.runtime.lookup("lab.Lab")->providers.at(0);
  EXPECT_EQ(provider.address, server.server.address());
  EXPECT_EQ(provider.implementation, "roost::test::LabBench");
}

TEST(Discovery, ASharedMemoryRegistrySpreadsCallsAndFollowsChanges) {
  const auto registry = make_memory_registry();
  Node caller(patient_settings(), registry);
  const auto none = caller.lab().blocking().Echo(note(""));
  EXPECT_THAT(none, CallFails(Code::unavailable, Execution::did_not_run, "no providers of lab.Lab"));
  EXPECT_EQ(none.error().cause(), Cause::no_providers);

  LabServer first(patient_settings(), registry);
  const LabServer second(patient_settings(), registry);
  EXPECT_THAT(spread(caller.lab(), 20),
              UnorderedElementsAre(Pair(first.address(), 10), Pair(second.address(), 10)));
  ASSERT_THAT(first.server.stop(), Succeeds());
  EXPECT_THAT(spread(caller.lab(), 20), ElementsAre(Pair(second.address(), 20)));
}

TEST(Discovery, AStaticListServesEveryInterfaceAndHasNoMonitors) {
  const LabServer server;
  Settings settings = patient_settings();
  settings.registry = "static://" + server.address();
  Node caller(settings);
  EXPECT_THAT(spread(caller.lab(), 3), ElementsAre(Pair(server.address(), 3)));
  EXPECT_THAT(caller.runtime.lookup(kMonitorInterface)->providers, IsEmpty());
  EXPECT_THAT(caller.runtime.lookup("a/b"), Fails(Code::invalid_argument, "not an interface name"));
}

TEST(Failover, PassesOverAnyNumberOfDeadProvidersAndSpreadsOverTheRest) {
  const std::array<LabServer, 2> servers;
  std::vector<Socket> dead(6);
  std::string addresses = servers[0].address() + "," + servers[1].address();
  for (Socket& port : dead) addresses += fmt::format(",{}", (port = Socket::reserve()).local());
  EXPECT_THAT(spread(Node().lab(addresses), 100),
              UnorderedElementsAre(Pair(servers[0].address(), 50), Pair(servers[1].address(), 50)));
}

TEST(Failover, GivesARevivedProviderItsShareAgain) {
  const LabServer steady;
  const Socket port = Socket::reserve();
  Node caller;
  const auto lab = caller.lab(steady.address() + "," + port.address());
  EXPECT_THAT(spread(lab, 4), ElementsAre(Pair(steady.address(), 4)));
  Settings settings = patient_settings();
  settings.server.listen = port.address();
  const LabServer revived(settings);
  EXPECT_TRUE(eventually([&] { return spread(lab, 4)[revived.address()] == 2; }));
}

TEST(Failover, ListsEachAttemptWhenAllAreDead) {
  const std::array dead{Socket::reserve(), Socket::reserve()};
  const auto reply = Node().lab(dead[0].address() + "," + dead[1].address()).blocking().Echo(note(""));
  ASSERT_THAT(reply, CallFails(Code::unavailable, Execution::did_not_run, "Connection refused"));
  const auto at = [](const Socket& port) { return ::testing::Field(&Attempt::address, port.address()); };
  EXPECT_THAT(reply.error().attempts(), UnorderedElementsAre(at(dead[0]), at(dead[1])));
}

TEST(Failover, NeverRepeatsACallWhoseReplyWasLost) {
  const LabServer server;
  std::array relays{Relay(server.server.address()), Relay(server.server.address())};
  for (Relay& relay : relays) relay.lose_reply_to("charge");
  const auto reply =
      Node().lab(relays[0].address() + "," + relays[1].address()).blocking().Echo(note("charge"));
  EXPECT_THAT(reply, CallFails(Code::unavailable, Execution::may_have_run, "ended"));
  EXPECT_EQ(server.bench.entered, 1);
}

TEST(Failover, NeverRepeatsAHandlersOwnError) {
  const std::array<LabServer, 2> servers;
  const auto reply = Node()
                         .lab(servers[0].address() + "," + servers[1].address())
                         .blocking()
                         .Fail(note("", static_cast<int>(Code::unavailable)));
  EXPECT_EQ(reply.error().attempts().size(), 1U);
  EXPECT_EQ(servers[0].bench.entered + servers[1].bench.entered, 1);
}

TEST(Failover, RefusalsUseUpTheRetriesAndZeroMeansZero) {
  const std::array<LabServer, 4> servers;
  std::string addresses;
  for (const LabServer& server : servers) addresses += server.address() + ",";
  Settings settings = patient_settings();
  for (const std::size_t retries : {0U, 2U}) {
    settings.client.retries = retries;
    EXPECT_EQ(Node(settings).lab(addresses).blocking().NotImplemented(note("")).error().attempts().size(),
              retries + 1);
  }
}

TEST(Failover, LosesAndRepeatsNoCallWhileServersAreReplacedUnderLoad) {
  const auto registry = make_memory_registry();
  std::array<std::optional<LabServer>, 3> servers;
  for (auto& server : servers) server.emplace(patient_settings(), registry);
  Node caller(patient_settings(), registry);
  std::atomic<int> succeeded = 0;
  std::vector<std::jthread> load(8);
  for (std::jthread& thread : load) {
    thread = std::jthread([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++succeeded) {
        ASSERT_THAT(caller.lab().blocking().Sleep(note("", succeeded % 2)), Succeeds());
      }
    });
  }
  int runs = 0;
  for (std::size_t restart = 0; restart < 12; ++restart) {
    auto& server = servers.at(restart % servers.size());
    ASSERT_TRUE(eventually([&] { return server->bench.entered > 20; }));
    EXPECT_THAT(server->server.stop(), Succeeds());
    runs += server->bench.entered;
    server.emplace(patient_settings(), registry);
  }
  load.clear();
  for (const auto& server : servers) runs += server->bench.entered;
  EXPECT_EQ(runs, succeeded);
}

}  // namespace
}  // namespace roost::test
