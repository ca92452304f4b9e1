// Evictions and returns with no timing shortened. Each takes a minute.
#include "integration/monitor_test.h"

namespace roost::test {
namespace {

class DefaultTimings : public MonitorTest {
 protected:
  void expect_eviction_and_return(const std::function<void(const Watched&)>& harm, int cure) {
    monitor.emplace(command("roost-monitor"));
    monitor_address = monitor->await("registered /roost/monitors/");
    const Watched server = lab({"--workers", "1"});
    const std::int64_t session = owner_of(server.path);
    harm(server);
    const auto within_a_minute = [](const auto& condition) {
      return eventually(condition) || eventually(condition);
    };
    const TimePoint harmed = Clock::now();
    ASSERT_TRUE(within_a_minute([&] { return !tree->has(server.path); }));
    const TimePoint evicted = Clock::now();
    EXPECT_GE(evicted - harmed, 27s);
    server.signal(cure);
    ASSERT_TRUE(within_a_minute([&] { return tree->has(server.path); }));
    EXPECT_GE(Clock::now() - evicted, 30s);
    EXPECT_EQ(owner_of(server.path), session);
    std::cout << fmt::format("evicted after {}, back after {}\n", format_duration(evicted - harmed),
                             format_duration(Clock::now() - evicted));
  }

  Pending call;
};

TEST_F(DefaultTimings, AFrozenServer) {
  expect_eviction_and_return([](const Watched& server) { server.signal(SIGSTOP); }, SIGCONT);
}

TEST_F(DefaultTimings, AWedgedLoop) {
  expect_eviction_and_return(
      [this](const Watched& server) { asker.lab(server.address).BlockLoop(note(""), call.callback()); },
      SIGUSR1);
}

TEST_F(DefaultTimings, AWedgedPool) {
  expect_eviction_and_return(
      [this](const Watched& server) { asker.lab(server.address).Block(1s, note(""), call.callback()); },
      SIGUSR1);
}

}  // namespace
}  // namespace roost::test
