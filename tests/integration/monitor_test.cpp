#include "integration/monitor_test.h"

#include "directory/identity.h"
#include "greeter.roost.h"
#include "support/relay.h"

namespace roost::test {
namespace {

std::set<std::string> who_answers(const demo::GreeterClient& client) {
  demo::HelloRequest request;
  request.set_name("test");
  std::set<std::string> addresses;
  for (int call = 0; call < 12; ++call) addresses.insert(client.blocking().Hello(request)->served_by());
  return addresses;
}

TEST_F(MonitorTest, AServerThatIsPausedAgainAndAgainIsEvictedWhileItsSessionLivesAndThenReturns) {
  start_monitor({"--idle", "1s", "--readmit-after", "3s"});
  const std::array servers{greeter(), greeter(), greeter()};
  const Watched& flapping = servers[2];
  const std::set<std::string> steady{servers[0].address, servers[1].address};
  const std::set<std::string> all{servers[0].address, servers[1].address, flapping.address};
  EXPECT_EQ(tree->children("/register/demo.Greeter"), all);
  const std::int64_t session = owner_of(flapping.path);
  Node caller(settings());
  const auto client = caller.runtime.client<demo::GreeterClient>();
  EXPECT_EQ(who_answers(client), all);

  for (const char* event : {"1", "2"}) {
    flapping.signal(SIGSTOP);
    monitor->await(flapping.address + " sent no heartbeat for 1s: idle event " + event);
    flapping.signal(SIGCONT);
    EXPECT_EQ(who_answers(client), all);
    EXPECT_TRUE(tree->has(flapping.path));
  }
  freeze(flapping);
  EXPECT_TRUE(zookeeper.has_session(session));
  EXPECT_EQ(tree->children("/register/demo.Greeter"), steady);
  EXPECT_THAT(the_record(),
              ::testing::AllOf(HasSubstr(flapping.address), HasSubstr("3 idle events within 5m"),
                               HasSubstr(monitor_address)));
  ASSERT_TRUE(eventually([&] { return caller.runtime.lookup("demo.Greeter")->providers.size() == 2; }));
  EXPECT_EQ(who_answers(client), steady);

  const TimePoint thawed = Clock::now();
  flapping.signal(SIGCONT);
  flapping.await("has been evicted: 3 idle events");
  ASSERT_TRUE(returns(flapping));
  EXPECT_GE(Clock::now() - thawed, 3s);
  EXPECT_EQ(owner_of(flapping.path), session);
  EXPECT_THAT(tree->children(kEvictions), IsEmpty());
  EXPECT_TRUE(eventually([&] { return who_answers(client) == all; }));
  EXPECT_EQ(monitor->count("evicted "), 1U);
}

TEST_F(MonitorTest, AWedgedWorkerPoolIsEvictedWhileItsSessionLivesAndReturnsWhenFreed) {
  start_monitor();
  const Watched server = lab({"--workers", "2"});
  const std::int64_t session = owner_of(server.path);
  Node caller(settings());
  const auto client = caller.lab(server.address).blocking();
  ASSERT_THAT(client.Echo(note("")), Succeeds());
  for (int worker = 0; worker < 2; ++worker) {
    EXPECT_THAT(client.Block(500ms, note("")), Fails(Code::deadline_exceeded, ""));
  }

  ASSERT_TRUE(goes(server));
  server.await("withholding heartbeats: all 2 workers are past their calls' deadlines");
  EXPECT_TRUE(zookeeper.has_session(session));
  EXPECT_THAT(client.Echo(note("its loops still turn")), Succeeds());
  outlast_an_eviction();
  EXPECT_FALSE(tree->has(server.path));

  server.signal(SIGUSR1);
  ASSERT_TRUE(returns(server));
  EXPECT_EQ(owner_of(server.path), session);
}

TEST_F(MonitorTest, AWedgedLoopIsEvictedWhicheverLoopItIs) {
  start_monitor();
  const std::array servers{lab({"--threads", "2"}), lab({"--threads", "2"})};
  const Socket takes_the_first_loop = Socket::connect(*Endpoint::parse(servers[1].address));
  Node caller(settings());
  const std::array<Pending, 2> calls;
  caller.lab(servers[0].address).BlockLoop(note(""), calls[0].callback());
  caller.lab(servers[1].address).BlockLoop(note(""), calls[1].callback());
  for (const Watched& server : servers) ASSERT_TRUE(goes(server));
  for (const Watched& server : servers) server.signal(SIGUSR1);
  for (const Watched& server : servers) EXPECT_TRUE(returns(server));
  EXPECT_EQ(calls[0].get()->thread(), "roost-loop-0");
  EXPECT_EQ(calls[1].get()->thread(), "roost-loop-1");
}

TEST_F(MonitorTest, ABusyPoolOrOneOverdueHandlerIsNotStuck) {
  start_monitor();
  const Watched server = lab({"--workers", "2"});
  Node caller(settings());
  const Pending within_its_deadline;
  caller.lab().Block(1h, note(""), within_its_deadline.callback());
  EXPECT_THAT(caller.lab().blocking().Block(500ms, note("")), Fails(Code::deadline_exceeded, ""));
  outlast_an_eviction();
  EXPECT_EQ(server.count("withholding heartbeats: all"), 0U);
  EXPECT_EQ(monitor->count("evicted " + server.address), 0U);
}

TEST_F(MonitorTest, AnOverloadedPoolThatKeepsFinishingCallsIsNotStuck) {
  start_monitor();
  const Watched server = lab({"--workers", "2"});
  Node caller(settings());
  // Five times what it can do, so each call reaches a worker just before its deadline.
  const std::jthread load([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) {
      caller.lab().Work(200ms, note("", 50), [](const auto& /*reply*/) {});
    }
  });
  outlast_an_eviction();
  outlast_an_eviction();
  EXPECT_EQ(monitor->count("evicted " + server.address), 0U);
}

TEST_F(MonitorTest, AHeartbeatConnectionThatSilentlyDiesIsReplacedInTime) {
  const Socket port = Socket::reserve();
  Relay relay(port.local());
  start_monitor({"--listen", port.address(), "--advertise", relay.address(), "--idle", "1s"});
  const Watched server = greeter();
  relay.forget_connections();
  server.await("answers again");
  EXPECT_EQ(monitor->count("evicted "), 0U);
}

TEST_F(MonitorTest, SteppingTheWallClockAnHourEachWayChangesNothing) {
  const Scratch files;
  const auto set_offset = [&files](const char* offset) {
    std::filesystem::rename(files.write("next", offset), files.path("offset"));
  };
  set_offset("+0");
  const std::vector<std::string> skewed{fmt::format("LD_PRELOAD={}", ROOST_FAKETIME),
                                        "FAKETIME_TIMESTAMP_FILE=" + files.path("offset"),
                                        "FAKETIME_NO_CACHE=1",
                                        "FAKETIME_DONT_FAKE_MONOTONIC=1",
                                        "FAKETIME_FORCE_MONOTONIC_FIX=0",
                                        "ASAN_OPTIONS=verify_asan_link_order=0"};
  monitor.emplace(command("roost-monitor", {"--idle", "600ms"}), skewed);
  monitor->await("registered /roost/monitors/");
  const Process server(command("lab-server"), skewed);
  const std::string address = server.await("registered /register/lab.Lab/");
  monitor->await("following " + address);
  Node caller;
  for (const char* offset : {"+1h", "-1h"}) {
    const Pending call;
    caller.lab(address).Sleep(20s, note("", 100), call.callback());
    set_offset(offset);
    EXPECT_THAT(call.get()->remaining_ms(), ::testing::AllOf(::testing::Gt(0), ::testing::Le(20'000)));
    outlast_an_eviction();
  }
  EXPECT_EQ(monitor->count("evicted " + address), 0U);
  // The monitor's log shows that its clock did move.
  std::set<std::string> hours;
  std::istringstream lines(monitor->output());
  for (std::string line; std::getline(lines, line);) hours.insert(line.substr(0, 14));
  EXPECT_GE(hours.size(), 3U);
}

TEST_F(MonitorTest, ARepeatDoublesTheSpell) {
  start_monitor();
  const Watched server = greeter();
  for (const char* spell : {R"("clean_spell":"1s")", R"("clean_spell":"2s")"}) {
    freeze(server);
    EXPECT_THAT(the_record(), HasSubstr(spell));
    server.signal(SIGCONT);
    ASSERT_TRUE(returns(server));
  }
}

TEST_F(MonitorTest, ACordonOutlastsAnEvictionAndTheReturn) {
  start_monitor();
  const Watched server = lab();
  ASSERT_THAT(Node(settings()).runtime.registry().cordon(server.address, "disk"), Succeeds());
  freeze(server);
  server.signal(SIGCONT);
  ASSERT_TRUE(returns(server));
  EXPECT_THAT(Node(settings()).lab().blocking().Echo(note("")), Fails(Code::unavailable, "1 cordoned"));
}

TEST_F(MonitorTest, AnEvictionIsRecordedAndHoldsEvenIfExpiryTookTheNodeFirst) {
  start_monitor({"--idle", "1500ms", "--readmit-after", "2s"});
  const Watched server = greeter({"--session-timeout", "1s"});
  freeze(server);
  EXPECT_THAT(tree->children(kEvictions), IsEmpty());
  monitor->await("evicted " + server.address);
  const TimePoint thawed = Clock::now();
  server.signal(SIGCONT);
  ASSERT_TRUE(returns(server));
  EXPECT_GE(Clock::now() - thawed, 2s);
}

TEST_F(MonitorTest, ASuccessorOnTheSameAddressIsSparedAndTheDeadProcesssRecordGoes) {
  start_monitor();
  const Socket port = Socket::reserve();
  Watched predecessor = greeter({"--listen", port.address(), "--session-timeout", "6s"});
  freeze(predecessor);
  predecessor.signal(SIGKILL);
  predecessor.wait();
  const Watched successor = greeter({"--listen", port.address()});
  monitor->await("its process has gone");
  EXPECT_TRUE(eventually([&] { return tree->children(kEvictions).empty(); }));
  EXPECT_TRUE(tree->has(successor.path));
  EXPECT_EQ(successor.count("registered"), 1U);
}

TEST_F(MonitorTest, ACrashedServersNodesGoWithoutAnIdleEventOrItsSessionsEnd) {
  start_monitor({"--idle", "1m"});
  const Socket port = Socket::reserve();
  for (std::size_t crash = 1; crash <= 3; ++crash) {
    const Watched server = greeter({"--listen", port.address()});
    monitor->await("following ", crash);
    const std::int64_t session = owner_of(server.path);
    const TimePoint killed = Clock::now();
    server.signal(SIGKILL);
    ASSERT_TRUE(goes(server));
    std::cout << "its node went after " << format_duration(Clock::now() - killed) << "\n";
    EXPECT_TRUE(zookeeper.has_session(session));
  }
  EXPECT_THAT(tree->children(kEvictions), IsEmpty());
}

TEST_F(MonitorTest, AProcessWithASessionKeepsItsRecordHoweverLongItIsSilent) {
  start_monitor({"--window", "1300ms"});
  const Watched frozen = lab();
  freeze(frozen);
  // It is evicted while it still runs, or its short session could end first and leave no record to forget.
  const Watched crashed = lab({"--session-timeout", "1s"});
  const Pending wedge;
  Node caller(settings());
  caller.lab(crashed.address).BlockLoop(note(""), wedge.callback());
  monitor->await("evicted " + crashed.address);
  crashed.signal(SIGSTOP);
  monitor->await("forgot " + crashed.address);
  EXPECT_TRUE(eventually([&] { return tree->children(kEvictions).size() == 1; }));
  EXPECT_THAT(the_record(), HasSubstr(frozen.address));
}

TEST_F(MonitorTest, AServerThatStopsOnPurposeIsNotEvicted) {
  start_monitor();
  Watched server = greeter();
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(), 0);
  monitor->await(server.address + " has left");
  outlast_an_eviction();
  EXPECT_EQ(monitor->count("evicted " + server.address), 0U);
}

TEST_F(MonitorTest, ARecordIsIgnoredWhileNoMonitorRunsAndTheNextOneTakesItOver) {
  start_monitor({"--readmit-after", "5m"});
  const Watched server = greeter();
  freeze(server);
  server.signal(SIGCONT);
  server.await("has been evicted");
  monitor->signal(SIGTERM);
  EXPECT_EQ(monitor->wait(), 0);
  ASSERT_TRUE(returns(server));
  EXPECT_THAT(the_record(), HasSubstr(server.address));

  const std::string record = kEvictions + ("/" + *tree->children(kEvictions).begin());
  const std::string data = tree->node(record)->data;
  const std::size_t spell = data.find("300s");
  tree->put(record, fmt::format("{}2s{}", data.substr(0, spell), data.substr(spell + 4)));
  start_monitor();
  monitor->await("evicted " + server.address);
  ASSERT_TRUE(goes(server));
  monitor->await("re-admitted " + server.address + ": after 2s");
  EXPECT_TRUE(returns(server));
}

TEST_F(MonitorTest, ServersFindAMonitorThatStartsAfterThem) {
  const Process server(command("greeter-server"));
  const std::string address = server.await("registered /register/demo.Greeter/");
  start_monitor();
  monitor->await("following " + address);
  EXPECT_THAT(tree->children("/register"), ElementsAre("demo.Greeter"));
  EXPECT_THAT(tree->children("/roost/monitors"), ElementsAre(monitor_address));
}

TEST_F(MonitorTest, ItDoesNotBlameServersForItsOwnLossOfTheSession) {
  start_monitor({"--session-timeout", "3s"});
  const Watched server = greeter();
  monitor->signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return tree->children("/roost/monitors").empty(); }));
  monitor->signal(SIGCONT);
  monitor->await("registered /roost/monitors/", 2);
  outlast_an_eviction();
  EXPECT_EQ(monitor->count("evicted " + server.address), 0U);
}

TEST_F(MonitorTest, ItDoesNotBlameServersForTheSilenceWhileItIsCutOffFromEverything) {
  const Socket port = Socket::reserve();
  std::array relays{Relay(zookeeper.endpoint()), Relay(port.local())};
  start_monitor({"--registry", "zk://" + relays[0].address(), "--session-timeout", "4s", "--listen",
                 port.address(), "--advertise", relays[1].address()});
  const Watched server = greeter();
  for (Relay& relay : relays) relay.black_hole();
  monitor->await("giving up the ZooKeeper session");
  for (Relay& relay : relays) relay.heal();
  monitor->await("registered /roost/monitors/", 2);
  outlast_an_eviction();
  EXPECT_EQ(monitor->count("evicted " + server.address), 0U);
}

TEST_F(MonitorTest, ItClosesTheConnectionOfAnEvictedServerAndPingsAreNoHeartbeats) {
  start_monitor({"--ping-after", "50ms"});
  v1::BeatRequest beat;
  beat.set_secret("only pings");
  const Socket mute = Socket::listen();
  tree->put(lab_node(mute.address()),
            fmt::format(R"({{"instance": "{}", "heartbeats": true}})", instance_of(beat.secret())));
  monitor->await(mute.address() + " has joined");
  FramePeer peer = FramePeer::dial(*Endpoint::parse(monitor_address));
  peer.socket.send(request_bytes(1, "roost.v1.Monitor/Beat", beat.SerializeAsString()));
  auto frame = peer.next();
  for (; frame && frame->type != wire::FrameType::close; frame = peer.next()) {
    if (frame->type == wire::FrameType::ping) {
      peer.socket.send(frame_bytes({wire::FrameType::ping, wire::flag::kAnswer, 0, {}}));
    }
  }
  ASSERT_TRUE(frame);
  EXPECT_THAT(std::string(frame->body), HasSubstr("evicted: 3 idle events"));
  EXPECT_THAT(tree->children(kEvictions), ElementsAre(instance_of(beat.secret())));
}

}  // namespace
}  // namespace roost::test
