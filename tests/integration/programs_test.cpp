#include <sys/resource.h>

#include <csignal>

#include "integration/zookeeper_test.h"
#include "support/certificates.h"

namespace roost::test {
namespace {

using GreeterTest = ZooKeeperTest;

TEST_F(GreeterTest, TheClientPrintsALineForEachReplyAndFailsIfACallDoes) {
  Process none(command("greeter-client"));
  EXPECT_EQ(none.wait(), 1);
  EXPECT_THAT(none.output(), HasSubstr("no providers of demo.Greeter"));

  Process server({program("greeter-server")}, {"ROOST_REGISTRY=" + zookeeper.url()});
  const std::string address = server.await("registered /register/demo.Greeter/");
  Process client(command("greeter-client", {"--count", "5"}));
  EXPECT_EQ(client.wait(), 0);
  EXPECT_EQ(client.count("Hello, world served_by " + address + "\n"), 5U);

  Process nameless(command("greeter-client", {"--name", ""}));
  EXPECT_EQ(nameless.wait(), 1);
  EXPECT_THAT(nameless.output(),
              HasSubstr("INVALID_ARGUMENT demo.Greeter/Hello: name is empty (handler ran)"));

  server.signal(SIGINT);
  EXPECT_EQ(server.wait(), 0);
  EXPECT_THAT(tree->children("/register/demo.Greeter"), IsEmpty());
}

TEST_F(GreeterTest, CallsAndHeartbeatsAllGoOverMutualTlsUnderTheirInterfacesNames) {
  const Authority authority;
  const auto named = [&](const char* name, std::vector<std::string> flags = {}) {
    const TlsSettings tls = authority.settings(fmt::format("DNS:{}", name));
    flags.insert(flags.end(),
                 {"--tls-certificate", tls.certificate, "--tls-key", tls.key, "--tls-ca", tls.ca});
    return flags;
  };
  const Process monitor(command("roost-monitor", named("roost.v1.Monitor", {"--idle", "200ms"})));
  const Process server(command("greeter-server", named("demo.Greeter")));
  server.await("registered /register/demo.Greeter/");
  EXPECT_EQ(Process(command("greeter-client", named("any.caller"))).wait(), 0);
  // Only a server that the monitor has heard can be evicted.
  monitor.await("following");
  server.signal(SIGSTOP);
  EXPECT_TRUE(eventually([&] { return tree->children("/register/demo.Greeter").empty(); }));
}

TEST(Programs, AMistakeInTheSettingsStopsThemAndIsNamed) {
  const auto refusal = [](std::vector<std::string> command) {
    command.front() = program(command.front());
    Process process(command);
    EXPECT_EQ(process.wait(), 2);
    return process.output();
  };
  EXPECT_THAT(refusal({"greeter-server", "--listen", "7000"}),
              HasSubstr("--listen: '7000' is not an address"));
  EXPECT_THAT(refusal({"greeter-server", "--lisen", "a:1"}),
              HasSubstr("--lisen: no such flag; did you mean --listen?"));
  EXPECT_THAT(refusal({"greeter-server", "--tls", "on"}),
              HasSubstr("'on' is not one of auto, off, permissive, required"));
  EXPECT_THAT(refusal({"greeter-server", "--tls-ca", "/no/such.pem"}),
              HasSubstr("/no/such.pem: No such file"));
  EXPECT_THAT(refusal({"roost-monitor"}), HasSubstr("needs --registry zk://"));
  EXPECT_THAT(refusal({"roost-monitor", "--idle", "10"}), HasSubstr("'10' is not a duration"));
  EXPECT_THAT(refusal({"roost-monitor", "--registry", "zk://127.0.0.1:1", "--window", "5s"}),
              HasSubstr("do not fit"));
}

Duration cpu_time_of(const Process& process) {
  clockid_t clock = 0;
  timespec used{};
  EXPECT_TRUE(clock_getcpuclockid(process.id(), &clock) == 0 && clock_gettime(clock, &used) == 0);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

TEST(Programs, AServerOutOfDescriptorsKeepsItsConnectionsSaysSoOnceDoesNotSpinAndRecovers) {
  const Socket port = Socket::reserve();
  const Process server({program("lab-server"), "--listen", port.address(), "--connect-timeout", "60s"});
  server.await("listening on");
  Node caller;
  ASSERT_THAT(caller.lab(port.address()).blocking().Echo(note("")), Succeeds());
  const rlimit limit{64, 64};
  ASSERT_EQ(prlimit(server.id(), RLIMIT_NOFILE, &limit, nullptr), 0);

  std::vector<Socket> crowd(100);
  for (Socket& socket : crowd) socket = Socket::connect(port.local());
  server.await("cannot accept connections");
  for (int call = 0; call < 100; ++call) {
    ASSERT_THAT(caller.lab(port.address()).blocking().Echo(note("")), Succeeds());
  }
  const Duration used = cpu_time_of(server);
  ASSERT_THAT(caller.lab(port.address()).blocking().Sleep(note("", 1000)), Succeeds());
  EXPECT_LT((cpu_time_of(server) - used) / 1ms, 100);
  EXPECT_EQ(server.count("cannot accept connections"), 1U);
  crowd.clear();
  EXPECT_THAT(Node().lab(port.address()).blocking().Echo(note("")), Succeeds());
}

TEST(Programs, TheCallStylesExampleShowsEachStyle) {
  Process example({program("example-call-styles")});
  EXPECT_EQ(example.wait(), 0);
  EXPECT_EQ(example.count(": 6 left\n"), 6U);
  EXPECT_THAT(
      example.output(),
      HasSubstr("an error: NOT_FOUND shop.Orders/Place: shop.Stock/Count: no such item (handler ran)"));
}

TEST(Programs, EachOtherExampleShowsItsPoint) {
  const std::map<std::string, std::string> expected{{"attachments", "fr: head ELF\n"},
                                                    {"callbacks", "answered by the client\n"},
                                                    {"events", "the peer closed it: too quiet\n"},
                                                    {"grpc", "Ada must show a certificate\n"},
                                                    {"interceptors", "name a tenant\n"},
                                                    {"limits", "its 1 workers are busy"},
                                                    {"oneway", "greeted 1000 times\n"},
                                                    {"own-loop", "[shop] [info] Hello, visitor 1\n"},
                                                    {"telemetry", "shop_open_carts 3\n"},
                                                    {"test-kit", "not retried: it may have run"},
                                                    {"routing", "0 of 100 to the canary\n"},
                                                    {"streams", "1 2 3 done\nsum 5050\nsquare 144\n"},
                                                    {"untyped", "Weigh got 9 bytes\n"}};
  for (const auto& [name, text] : expected) {
    Process example({program(fmt::format("example-{}", name))});
    EXPECT_EQ(example.wait(), 0) << name;
    EXPECT_THAT(example.output(), HasSubstr(text));
  }
}

TEST(Programs, EchoRoostReportsItsCallsAndItsErrors) {
  const Socket port = Socket::reserve();
  const std::string number = std::to_string(port.local().port());
  Process unanswered({program("echo-roost"), "client", number, "32", "1", "1", "0.1", "async"});
  EXPECT_EQ(unanswered.wait(), 1);
  const Process server({program("echo-roost"), "server", number});
  server.await("listening on");
  for (const char* style : {"async", "sync", "callback", "future", "oneway", "attachment", "file", "stream",
                            "upload", "ping-pong", "duplex"}) {
    Process client({program("echo-roost"), "client", number, "100", "2", "3", "0.5", style});
    EXPECT_EQ(client.wait(), 0);
    EXPECT_THAT(client.output(), ::testing::MatchesRegex("[1-9][0-9]* [0-9.]+ [0-9.]+ 0\n"));
  }
}

}  // namespace
}  // namespace roost::test
