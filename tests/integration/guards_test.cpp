// What keeps a monitor from causing an outage.
#include <sys/resource.h>

#include "directory/identity.h"
#include "integration/monitor_test.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using ::testing::Contains;

class GuardTest : public MonitorTest {
 protected:
  // Waits until the monitor has not heard it for longer than an eviction takes.
  bool stays_silent(const Watched& server) {
    const auto for_long = ::testing::ContainsRegex("^no heartbeat for [3-9][.0-9]*s");
    return eventually([&] { return ::testing::Value(status(server.address).servers(0).detail(), for_long); });
  }
};

TEST_F(GuardTest, ASuspendedMonitorDiscardsTheSilenceAndThenJudgesAfresh) {
  start_monitor();
  const Watched server = lab();
  for (std::size_t pause = 1; pause <= 4; ++pause) {
    monitor->signal(SIGSTOP);
    server.await("a heartbeat to the monitor", pause);
    const TimePoint failing_since = Clock::now();
    ASSERT_TRUE(eventually([&] { return Clock::now() - failing_since > 600ms; }));
    monitor->signal(SIGCONT);
    server.await("answers again", pause);
  }
  outlast_an_eviction();
  EXPECT_EQ(monitor->count("evicted " + server.address), 0U);
  freeze(server);
}

TEST_F(GuardTest, AServerThatFrozeWhileItsMonitorWasSuspendedGoesOnlyOnFreshEvidence) {
  start_monitor();
  const Watched server = lab();
  server.signal(SIGSTOP);
  monitor->signal(SIGSTOP);
  const TimePoint suspended = Clock::now();
  ASSERT_TRUE(eventually([&] { return Clock::now() - suspended > 3s; }));
  const TimePoint resumed = Clock::now();
  monitor->signal(SIGCONT);
  ASSERT_TRUE(goes(server));
  // Of its three idle events, a busy machine may have brought one about beforehand.
  EXPECT_GE((Clock::now() - resumed) / 1ms, 1200);
}

TEST_F(GuardTest, AMonitorWithoutDescriptorsSaysSoAndEvictsNobodyUntilItHasThem) {
  start_monitor();
  const Watched server = lab();
  ASSERT_EQ(status().stale(), "");
  rlimit usual{};
  ASSERT_EQ(prlimit(monitor->id(), RLIMIT_NOFILE, nullptr, &usual), 0);
  const rlimit starved{3, usual.rlim_max};
  ASSERT_EQ(prlimit(monitor->id(), RLIMIT_NOFILE, &starved, nullptr), 0);
  ASSERT_TRUE(eventually([&] { return !status().stale().empty(); }));
  server.signal(SIGSTOP);
  const TimePoint frozen = Clock::now();
  ASSERT_TRUE(eventually([&] {
    return status(server.address).servers(0).idle_events_size() != 0 || Clock::now() - frozen > 2s;
  }));
  EXPECT_EQ(monitor->count(server.address + " sent no"), 0U);
  ASSERT_EQ(prlimit(monitor->id(), RLIMIT_NOFILE, &usual, nullptr), 0);
  EXPECT_TRUE(goes(server));
}

TEST_F(GuardTest, CutOffFromItsServersItEvictsNobodyAndSaysSoUntilItHearsThem) {
  const Socket port = Socket::reserve();
  Relay relay(port.local());
  start_monitor({"--listen", port.address(), "--advertise", relay.address()});
  monitor_address = port.address();
  const std::array servers{lab(), lab(), lab()};
  relay.black_hole();
  ASSERT_TRUE(stays_silent(servers[0]));
  EXPECT_THAT(status().guards(), Contains("self-preservation: 3 of 3 servers are silent"));
  relay.heal();
  EXPECT_TRUE(eventually([&] { return status().guards().empty(); }));
  outlast_an_eviction();
  for (const Watched& server : servers) EXPECT_TRUE(tree->has(server.path));
}

TEST_F(GuardTest, AtMostHalfAreEvictedEvenByTwoMonitors) {
  start_monitor();
  const Process second(monitor_command());
  const std::array servers{greeter(), greeter(), greeter()};
  servers[0].signal(SIGSTOP);
  servers[1].signal(SIGSTOP);
  monitor->await("is unstable, but stays: 1 of the 3 providers of demo.Greeter are evicted already");
  outlast_an_eviction();
  EXPECT_EQ(tree->children("/register/demo.Greeter").size(), 2U);
}

TEST_F(GuardTest, TheLastProviderStaysWhileItsPortAnswers) {
  start_monitor();
  const Watched server(command("lab-server", {"--workers", "1"}), *monitor, "lab.Lab");
  EXPECT_THAT(asker.lab(server.address).blocking().Block(500ms, note("")),
              Fails(Code::deadline_exceeded, ""));
  monitor->await("stays: it is the last provider of lab.Lab, and its port answers");
  EXPECT_THAT(status().servers(0).detail(),
              HasSubstr("all 1 workers are past their calls' deadlines; not evicted"));
  EXPECT_TRUE(tree->has(server.path));
}

TEST_F(GuardTest, WithNothingListedOldAndNewCallersTryTheEvicted) {
  start_monitor({"--readmit-after", "5m"});
  const Watched server(command("lab-server"), *monitor, "lab.Lab");
  Node caller(settings());
  ASSERT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
  freeze(server);
  server.signal(SIGCONT);
  ASSERT_TRUE(comes_to_know(caller, {}));
  EXPECT_THAT(caller.lab().blocking().Echo(note("")), Succeeds());
  EXPECT_THAT(Node(settings()).lab().blocking().Echo(note("")), Succeeds());

  const LabServer other(settings());
  ASSERT_TRUE(comes_to_know(caller, {other.address()}));
  EXPECT_EQ(spread(caller.lab(), 10)[other.address()], 10);
  ASSERT_THAT(other.runtime.registry().cordon(other.address(), ""), Succeeds());
  const Scratch state;
  Settings with_state = settings();
  with_state.zookeeper.state_directory = state.path();
  EXPECT_EQ(spread(Node(with_state).lab(), 10)[server.address], 10);
}

TEST_F(GuardTest, AStrayHeartbeatCannotSpeakForAServerThatIsNeverHeard) {
  start_monitor();
  leave_room_to_evict("lab.Lab");
  const LabServer unheard(patient_settings());
  const std::string instance = instance_of("its secret");
  tree->put(lab_node(unheard.address()),
            fmt::format(R"({{"instance": "{}", "heartbeats": true}})", instance));
  monitor->await(unheard.address() + " has never been heard");
  for (const std::string& guess : {instance, std::string(), std::string("another's secret")}) {
    v1::BeatRequest beat;
    beat.set_secret(guess);
    EXPECT_EQ(Node().runtime.client<v1::MonitorClient>(monitor_address).blocking().Beat(beat)->period_us(),
              120'000U);
  }
  outlast_an_eviction();
  EXPECT_EQ(status(unheard.address()).servers(0).state(), v1::ServerStatus::UNHEARD);
  EXPECT_EQ(monitor->count("following "), 1U);
}

TEST_F(GuardTest, AServerBehindAPortThatRefusesIsRemovedOnceAndThenLeftAlone) {
  const Socket port = Socket::reserve();
  Relay relay(port.local());
  start_monitor({"--listen", port.address(), "--advertise", relay.address()});
  const Socket refusing = Socket::reserve();
  const Watched server = lab({"--advertise", refusing.address()});
  ASSERT_TRUE(eventually([&] {
    relay.heal();  // It drops the connection.
    return server.count("registered /register/") == 2;
  }));
  for (int drop = 0; drop < 2; ++drop) {
    relay.heal();
    outlast_an_eviction();
  }
  EXPECT_TRUE(returns(server));
  EXPECT_EQ(server.count("registered /register/"), 2U);
}

TEST_F(GuardTest, ALeaderEvictsNobodyWhomAnotherMonitorHears) {
  const Socket port = Socket::reserve();
  Relay relay(port.local());
  start_monitor({"--listen", port.address(), "--advertise", relay.address()});
  monitor->await(", this one");
  const Process second(monitor_command());
  const Watched server = lab();
  second.await("following " + server.address);
  relay.black_hole();
  monitor->await("has not agreed");
  monitor_address = port.address();
  ASSERT_TRUE(stays_silent(server));
  EXPECT_TRUE(tree->has(server.path));

  freeze(server);
  server.signal(SIGCONT);
  EXPECT_TRUE(returns(server));
}

TEST_F(GuardTest, ASuccessorTakesOverAndLosingEveryMonitorStrandsNobody) {
  start_monitor({"--session-timeout", "2s", "--readmit-after", "5m"});
  monitor->await(", this one");
  const Process second(monitor_command({"--session-timeout", "2s", "--readmit-after", "5m"}));
  const std::string second_address = second.await("registered /roost/monitors/");
  const Watched server = lab();
  monitor->signal(SIGSTOP);
  freeze(server);
  EXPECT_THAT(the_record(), HasSubstr(second_address));
  monitor->signal(SIGCONT);
  monitor->await("the elected monitor is " + second_address);
  history_comes_to(server.address, {v1::Event::JOIN, v1::Event::EVICTION});

  server.signal(SIGCONT);
  server.await("has been evicted");
  monitor->signal(SIGKILL);
  second.signal(SIGKILL);
  ASSERT_TRUE(returns(server));
  EXPECT_THAT(Node(settings()).lab().blocking().Echo(note("")), Succeeds());
}

TEST_F(GuardTest, ADryRunWorksUnderAChroot) {
  const std::vector<std::string> chroot{"--registry", zookeeper.url() + "/team"};
  start_monitor({chroot[0], chroot[1], "--dry-run"});
  const Watched server = greeter(chroot);
  server.signal(SIGSTOP);
  history_comes_to(server.address, {v1::Event::JOIN, v1::Event::EVICTION});
}

TEST_F(GuardTest, ARefusalByZooKeeperIsShown) {
  start_monitor();
  const Watched server = greeter();
  tree->make_read_only(kEvictions);
  server.signal(SIGSTOP);
  EXPECT_TRUE(eventually([&] {
    return ::testing::Value(status().guards(), Contains(HasSubstr("not authorised at /roost/evictions")));
  }));
}

TEST_F(GuardTest, AMonitorWithoutDescriptorsStillLetsAServerReturn) {
  start_monitor({"--readmit-after", "2s"});
  const Watched server = lab();
  freeze(server);
  server.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] {
    return status(server.address).servers(0).detail().find("after 1") != std::string::npos ||
           tree->has(server.path);
  }));
  const rlimit starved{3, 3};
  ASSERT_EQ(prlimit(monitor->id(), RLIMIT_NOFILE, &starved, nullptr), 0);
  EXPECT_TRUE(returns(server));
}

TEST_F(GuardTest, ADryRunRecordsItsVerdictsAndRemovesNothing) {
  start_monitor({"--dry-run"});
  const Watched crashed = lab();
  const Watched server = lab();
  crashed.signal(SIGKILL);
  server.signal(SIGSTOP);
  EXPECT_TRUE(history_comes_to(server.address, {v1::Event::JOIN, v1::Event::EVICTION}).dry_run());
  EXPECT_EQ(status(crashed.address).servers(0).state(), v1::ServerStatus::CRASHED);
  EXPECT_TRUE(tree->has(server.path) && tree->has(crashed.path));
  EXPECT_THAT(tree->children(kEvictions), IsEmpty());
  server.signal(SIGCONT);
  history_comes_to(server.address, {v1::Event::JOIN, v1::Event::EVICTION, v1::Event::RETURN});

  const Process real(monitor_command());
  real.await("following " + server.address);
  freeze(server);
}

}  // namespace
}  // namespace roost::test
