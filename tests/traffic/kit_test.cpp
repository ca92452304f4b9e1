#include <filesystem>

#include "traffic/traffic.h"

namespace roost::test {
namespace {

std::vector<std::string> story(std::uint64_t seed) {
  Town town(std::vector<ServerSettings>(3), {}, seed);
  const TimePoint start = town.cluster.now();
  std::vector<std::string> told;
  for (int call = 0; call < 120; ++call) {
    if (call % 7 == 0) town.cluster.drop_next_reply();
    if (call == 30) town.cluster.registry().expire_sessions();
    if (call == 60) town.node(1).restart();
    const auto reply = town.client.blocking().Get(note("", 300));
    told.push_back(
        fmt::format("{} {}", reply ? reply->served_by() : "", (town.cluster.now() - start).count()));
  }
  return told;
}

TEST(Kit, OneSeedTellsOneStory) {
  const std::vector<std::string> first = story(7);
  for (int again = 0; again < 5; ++again) EXPECT_EQ(story(7), first);
  EXPECT_NE(story(8), first);
}

TEST(Kit, OpensNoSocket) {
  const auto sockets = [] {
    std::error_code closed;
    int count = 0;
    for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) {
      count += file.is_socket(closed) ? 1 : 0;
    }
    return count;
  };
  const int before = sockets();
  Town town;
  town.offer(100ms);
  EXPECT_EQ(town.succeeded, 100);
  EXPECT_EQ(sockets(), before);
}

TEST(Kit, TimeStandsStillForAPlainHandlerAndMovesForItsNestedCall) {
  Cluster cluster;
  cluster.add<LabBench>(2, cluster.runtime());
  const auto lab = cluster.client<lab::LabClient>(cluster.node(0).address()).blocking();
  const TimePoint start = cluster.now();
  EXPECT_THAT(lab.Work(1ms, note("", 30)), Succeeds());
  EXPECT_EQ(cluster.now(), start);

  cluster.node(1).freeze();

  EXPECT_THAT(lab.ForwardBlocking(1h, note(cluster.node(1).address())),
              Fails(Code::unavailable, "timed out"));
  EXPECT_EQ(cluster.now() - start, 1500ms);
}

TEST(Kit, AKilledNodeStaysListedUntilItsSessionTimesOut) {
  Town town;
  town.node(0).kill();
  town.cluster.advance(29s);
  EXPECT_EQ(town.cluster.runtime().lookup("lab.Ledger")->providers.size(), 3U);
  town.cluster.advance(1s);
  EXPECT_EQ(town.cluster.runtime().lookup("lab.Ledger")->providers.size(), 2U);
}

TEST(Kit, ADrainWaitsForASilentCallerUntilItsTimeoutAndNamesIt) {
  Town town(std::vector{ServerSettings{.drain_timeout = 5s}});
  town.client = town.cluster.client<lab::LedgerClient>(town.node(0).address());
  town.offer(10ms);
  town.node(0).delay(1h);
  const TimePoint start = town.cluster.now();
  EXPECT_THAT(town.node(0).stop(), Fails(Code::deadline_exceeded, "no confirmation came from"));
  EXPECT_EQ(town.cluster.now() - start, 5s);
}

}  // namespace
}  // namespace roost::test
