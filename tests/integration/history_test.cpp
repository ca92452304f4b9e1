// What a monitor tells: its history, its API and its pages.
#include "history/chronicle.h"
#include "integration/monitor_test.h"

namespace roost::test {
namespace {

using ::testing::AllOf;
using v1::Event;
using HistoryTest = MonitorTest;

TEST_F(HistoryTest, EachFateHasItsOwnEvidenceWhichOutlivesTheServerAndTheMonitor) {
  start_monitor({"--idle", "1s"});
  Watched drained = lab();
  const Watched crashed = lab();
  const Watched lost = lab({"--session-timeout", "1s"});
  Node operators(settings());
  ASSERT_THAT(operators.runtime.registry().cordon(drained.address, "a new disk", 1h), Succeeds());
  EXPECT_THAT(history_comes_to(drained.address, {Event::JOIN, Event::CORDON}).evidence(),
              HasSubstr("a new disk (for "));
  EXPECT_EQ(status(drained.address).servers(0).state(), v1::ServerStatus::CORDONED);
  drained.signal(SIGTERM);
  crashed.signal(SIGKILL);
  lost.signal(SIGSTOP);
  const Event eviction = history_comes_to(lost.address, {Event::JOIN, Event::SESSION_LOSS, Event::EVICTION});
  EXPECT_THAT(eviction.evidence(), AllOf(HasSubstr("3 idle events within 5m"), HasSubstr("it is frozen")));
  EXPECT_EQ(eviction.idle_events_size(), 3);
  EXPECT_EQ(eviction.monitor(), monitor_address);

  monitor->signal(SIGTERM);
  ASSERT_EQ(monitor->wait(), 0);
  start_monitor();
  lost.signal(SIGCONT);
  history_comes_to(lost.address, {Event::JOIN, Event::SESSION_LOSS, Event::EVICTION, Event::RETURN});
  EXPECT_THAT(history_comes_to(crashed.address, {Event::JOIN, Event::CRASH}).evidence(),
              HasSubstr("its port refuses"));
  history_comes_to(drained.address, {Event::JOIN, Event::CORDON, Event::DRAIN});
  history_comes_to("127.0.0.1:1", {Event::JOIN});
}

TEST_F(HistoryTest, TwoDryRunsWriteEachEventOnceAndOneGoesOnAlone) {
  start_monitor({"--dry-run", "--listen", "127.0.0.2:0"});
  Process first(monitor_command({"--dry-run", "--listen", "127.0.0.1:0"}));
  const std::string first_address = first.await("registered /roost/monitors/");
  const Watched server = greeter();
  first.await("following " + server.address);
  history_comes_to(server.address, {Event::JOIN});
  server.signal(SIGTERM);
  EXPECT_EQ(history_comes_to(server.address, {Event::JOIN, Event::DRAIN}).monitor(), first_address);

  first.signal(SIGTERM);
  ASSERT_EQ(first.wait(), 0);
  const Watched later = greeter();
  history_comes_to(later.address, {Event::JOIN});
  history_comes_to(server.address, {Event::JOIN, Event::DRAIN});
}

TEST_F(HistoryTest, TheOldestPagesGo) {
  for (std::size_t page = 0; page < monitor::Chronicle::kMostPages + 5; ++page) {
    tree->put(
        fmt::format("/roost/history/{:016}-old", page),
        page == 100
            ? "{garbled"
            : R"({"version":1,"events":[{"kind":"DRAIN","time":"2027-01-02T03:12:40Z","address":"10.0.0.2:7000"}]})");
  }
  start_monitor();
  const Watched server = greeter();
  history_comes_to(server.address, {Event::JOIN});
  history_comes_to("10.0.0.2:7000", std::vector(monitor::Chronicle::kMostPages - 2, Event::DRAIN));
  EXPECT_EQ(*tree->children("/roost/history").begin(), "0000000000000006-old");
}

TEST_F(HistoryTest, HeartbeatsCarryRatesErrorsAndLatency) {
  start_monitor({"--idle", "3s"});
  const Watched server = lab();
  const auto client = asker.lab(server.address).blocking();
  v1::Traffic traffic;
  EXPECT_TRUE(eventually([&] {
    EXPECT_THAT(client.Sleep(note("", 20)), Succeeds());
    EXPECT_THAT(client.Fail(note("", 5)), Not(Succeeds()));
    traffic = status(server.address).servers(0).traffic(0);
    return traffic.calls_per_second() > 10 &&
           std::abs(traffic.errors_per_second() / traffic.calls_per_second() - 0.5) < 0.1;
  }));
  EXPECT_EQ(traffic.interface(), "lab.Lab");
  EXPECT_LE(traffic.calls_per_second(), 105);
  EXPECT_GE(traffic.p99_ms(), 20);
  EXPECT_TRUE(eventually([&] { return status().interfaces(0).traffic().calls_per_second() == 0; }));
}

TEST_F(HistoryTest, CurlGetsTheStatusTheMetricsAndTheTargets) {
  start_monitor();
  const Watched server = greeter({"--zone", "west", "--tags", "app.version=2"});
  tree->put("/register/other.Tool/127.0.0.1:1", R"({"zone": "\"}\n"})");
  history_comes_to("127.0.0.1:1", {Event::JOIN});
  EXPECT_THAT(Node(settings()).runtime.client<v1::MonitorClient>().blocking().GetStatus({}), Succeeds());
  for (const char* version : {"--http1.1", "--http2-prior-knowledge"}) {
    const auto curl = [&](const char* path, std::vector<std::string> flags = {}) {
      flags.insert(flags.begin(), {"curl", "-sSi", "--noproxy", "*", version,
                                   fmt::format("http://{}{}", monitor_address, path)});
      Process process(flags);
      EXPECT_EQ(process.wait(), 0);
      return process.output();
    };
    EXPECT_THAT(curl("/roost.v1.Monitor/GetStatus", {"--json", R"({"search": "GREETER version=2"})"}),
                AllOf(HasSubstr(R"("matches":1,)"), HasSubstr(server.address)));
    EXPECT_THAT(curl("/metrics"), AllOf(HasSubstr("content-type: text/plain"),
                                        HasSubstr("\nroost_monitor_events_total{kind=\"join\"} 2\n")));
    EXPECT_THAT(curl("/targets"), AllOf(HasSubstr(fmt::format(R"({{"targets":["{}"],)", server.address)),
                                        HasSubstr(R"("__meta_roost_tag_app_version":"2")"),
                                        HasSubstr(R"("__meta_roost_zone":"\"}\n")")));
    EXPECT_THAT(curl("/nothing"), AllOf(HasSubstr(" 404 "), HasSubstr("there is no page /nothing")));
    EXPECT_THAT(curl("/roost.v1.Monitor/GetStatus"), HasSubstr(" 405 "));
  }
}

}  // namespace
}  // namespace roost::test
