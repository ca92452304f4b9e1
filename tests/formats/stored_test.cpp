// What version 1 has written to ZooKeeper and to disk.
#include <google/protobuf/util/time_util.h>

#include <sstream>

#include "daemon/translate.h"
#include "directory/records.h"
#include "directory/snapshot_store.h"
#include "formats/samples.h"
#include "runtime/setting_sources.h"
#include "runtime/setting_table.h"

namespace roost::test {
namespace {

using google::protobuf::util::TimeUtil;
using ::testing::FieldsAre;
using ::testing::Optional;
using ::testing::Pair;

// All the samples are of one day.
std::string on_the_day(std::string_view clock) { return fmt::format("2026-01-02T{}Z", clock); }

MATCHER_P(Reads, clock, "") { return TimeUtil::ToString(arg) == on_the_day(clock); }

// Of a time by this process's clock, which the wall clock may have drifted from.
MATCHER_P(IsAbout, clock, "") {
  google::protobuf::Timestamp time;
  return TimeUtil::FromString(on_the_day(clock), &time) && std::chrono::abs(arg - from_wall_time(time)) < 25s;
}

auto is_the_provider() {
  return FieldsAre(Endpoint("10.0.0.2", 7000), "FriendlyGreeter", kSampleInstance,
                   ElementsAre("roost", "grpc", "http"), 250U, "west",
                   ElementsAre(Pair("track", "canary"), Pair("version", "2.1")), true,
                   Optional(IsAbout("03:00:00")));
}

auto is_the_cordon() {
  return Optional(FieldsAre("a new disk", IsAbout("04:00:00"), "ada@desk", Optional(IsAbout("03:00:00"))));
}

TEST(Version1, AProviderNodeIsRead) {
  EXPECT_THAT(*read_provider("10.0.0.2:7000", sample("provider.json")), is_the_provider());
  EXPECT_EQ(instance_in(sample("provider.json")), kSampleInstance);
}

TEST(Version1, AnotherToolsProviderNodeHasTheDefaults) {
  EXPECT_THAT(*read_provider("[::1]:7000", sample("provider-bare.txt")),
              FieldsAre(Endpoint("::1", 7000), "demo::FriendlyGreeter", "", ElementsAre("roost"), 100U, "",
                        IsEmpty(), false, std::nullopt));
}

TEST(Version1, AMonitorNodeIsRead) {
  EXPECT_THAT(*read_provider("10.0.0.9:7100", sample("monitor.json")),
              FieldsAre(Endpoint("10.0.0.9", 7100), "roost::monitor::Service", "0a1b2c3d4e5f60718293a4b5",
                        ElementsAre("roost", "grpc", "http"), 100U, "", IsEmpty(), false,
                        Optional(IsAbout("03:00:00"))));
}

TEST(Version1, AnEvictionRecordIsRead) {
  const v1::EvictionRecord record = *read_eviction(sample("eviction.json"));
  EXPECT_EQ(record.monitor(), "10.0.0.9:7100");
  EXPECT_THAT(*provider_in(record), is_the_provider());
  EXPECT_THAT(monitor::read_eviction_of(kSampleInstance, sample("eviction.json"), Clock::now()),
              FieldsAre(is_the_provider(), ElementsAre("demo.Greeter", "shop.Orders"),
                        "2 idle events within 5m", IsAbout("03:12:00"),
                        ElementsAre(IsAbout("03:09:00"), IsAbout("03:11:00")), 30'500ms, true, false));
}

TEST(Version1, ABallotIsRead) {
  EXPECT_THAT(monitor::ballot_in(sample("ballot.json")),
              FieldsAre(ElementsAre("a1", "a2"), ElementsAre("d1"), ElementsAre("c1")));
}

TEST(Version1, EachKindOfRuleIsRead) {
  EXPECT_THAT(*read_cordon(sample("cordon.json")), is_the_cordon());
  EXPECT_THAT(*read_cordon(""), Optional(Cordon()));
  EXPECT_THAT(*read_weight(sample("weight.json")), Optional(50U));
  EXPECT_THAT(*read_routes(sample("routes.json")),
              Optional(ElementsAre(Route{"track", "canary", 2.5}, Route{"version", "1", 0})));
}

TEST(Version1, ALiftedRuleIsNone) {
  EXPECT_FALSE(read_cordon(sample("lifted.json"))->has_value());
  EXPECT_FALSE(read_weight(sample("lifted.json"))->has_value());
  EXPECT_FALSE(read_routes(sample("lifted.json"))->has_value());
}

TEST(Version1, APageOfHistoryIsRead) {
  using v1::Event;
  const v1::HistoryPage page = *read_history(sample("history.json"));
  std::vector<Event::Kind> kinds;
  for (const Event& event : page.events()) kinds.push_back(event.kind());
  ASSERT_THAT(kinds,
              ElementsAre(Event::JOIN, Event::DRAIN, Event::SESSION_LOSS, Event::CRASH, Event::EVICTION,
                          Event::RETURN, Event::CORDON, Event::UNCORDON, Event::GUARD_ON, Event::GUARD_OFF));
  const Event& eviction = page.events(4);
  EXPECT_THAT(eviction.time(), Reads("03:12:00"));
  EXPECT_EQ(eviction.address(), "10.0.0.2:7000");
  EXPECT_EQ(eviction.instance(), kSampleInstance);
  EXPECT_THAT(eviction.interfaces(), ElementsAre("demo.Greeter"));
  EXPECT_EQ(eviction.evidence(), "it is frozen");
  EXPECT_THAT(eviction.idle_events(), ElementsAre(Reads("03:09:00"), Reads("03:11:00.500")));
  EXPECT_EQ(eviction.monitor(), "10.0.0.9:7100");
  EXPECT_TRUE(eviction.dry_run());
}

TEST(Version1, SnapshotsAreFoundAndRead) {
  const SnapshotStore store(sample_path("state"), *zk::Location::parse("10.0.0.3,10.0.0.1/team"), Log());
  const std::string name = "10.0.0.2:7000";
  EXPECT_THAT(store.children_of("/register"), ElementsAre("demo.Greeter"));

  const v1::DirectorySnapshot list = store.load("/register/demo.Greeter").value_or(v1::DirectorySnapshot());
  ASSERT_TRUE(list.nodes().contains(name) && list.kept_until().contains(name));
  EXPECT_THAT(*read_provider(name, list.nodes().at(name)), is_the_provider());
  EXPECT_THAT(list.kept_until().at(name), Reads("03:17:00"));
  EXPECT_THAT(list.saved_at(), Reads("03:12:00"));

  const v1::DirectorySnapshot rules = store.load("/roost/cordons").value_or(v1::DirectorySnapshot());
  ASSERT_TRUE(rules.nodes().contains(name));
  EXPECT_THAT(*read_cordon(rules.nodes().at(name)), is_the_cordon());
  EXPECT_EQ(rules.birth(), 1'767'322'800'042);
  EXPECT_THAT(rules.orphans(), ElementsAre(name));
}

TEST(Version1, EachKeyOfASettingsFileIsRead) {
  Settings settings;
  ASSERT_THAT(SettingSources(setting_table(settings)).apply_file(sample_path("settings.toml")), Succeeds());
  EXPECT_EQ(settings.zookeeper.credentials, "ada:sample");
  EXPECT_EQ(settings.zookeeper.writers, "bob:AAAAAAAAAAAAAAAAAAAAAAAAAAA=");
  const std::string printed = fmt::format("\n{}", to_string(settings));
  std::istringstream file(sample("settings.toml"));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#') || line.starts_with("registry-credentials") ||
        line.starts_with("registry-writers")) {
      continue;
    }
    EXPECT_THAT(printed, HasSubstr(fmt::format("\n{}\n", line)));
  }
}

}  // namespace
}  // namespace roost::test
