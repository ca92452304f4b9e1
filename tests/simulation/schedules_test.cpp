#include "base/random.h"
#include "simulation/world.h"
#include "support/eventually.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

using Condition = World::Condition;
using Kind = monitor::Order::Kind;

// Random faults for ten minutes, and then none. What it checks, it works out from the world and not from the
// judges.
class Schedule {
 public:
  explicit Schedule(std::uint64_t seed)
      : random_(seed), world_({1 + random_.below(3), 1 + random_.below(8)}), notes_(world_.servers.size()) {
    if (random_.below(2) == 0) world_.restart(1);
    world_.on_order = [this](const World::Server& server, Kind kind) { check_order(server, kind); };
  }

  void run() {
    for (int second = 0; second < 600; ++second) {
      if (random_.below(12) == 0) inject_fault();
      step();
    }
    // Time for the longest fault to end, the longest spell, and a dead process's record to go.
    for (int second = 0; second < 560; ++second) step();
    for (const World::Server& server : world_.servers) {
      EXPECT_TRUE(server.listed) << server.provider.instance << " is not back";
    }
    EXPECT_THAT(world_.records, IsEmpty());
  }

  int evictions = 0;

 private:
  struct Notes {
    std::array<TimePoint, 2>
        heard_since{};  // For each monitor, the last second at which it could not hear it.

    Duration unguarded_for{};
  };

  Duration up_to(std::size_t seconds) { return std::chrono::seconds(1 + random_.below(seconds)); }
  void after(Duration time, std::function<void()> change) {
    planned_.emplace(world_.now + time, std::move(change));
  }

  void afflict(World::Server& server, Condition condition, Duration time) {
    if (server.condition != Condition::healthy) return;
    server.condition = condition;
    after(time, [&server, condition] {
      server.condition = server.condition == condition ? Condition::healthy : server.condition;
    });
  }

  void cut(World::Server& server, std::size_t watcher, Duration time) {
    server.cut_off.at(watcher) = true;
    after(time, [&server, watcher] { server.cut_off.at(watcher) = false; });
  }

  void inject_fault() {
    World::Server& server = world_.servers.at(random_.below(world_.servers.size()));
    const std::size_t index = random_.below(2);
    World::Watcher& watcher = world_.watchers.at(index);
    const Duration time = up_to(120);
    const std::array<std::function<void()>, 10> faults{
        [&] { afflict(server, Condition::frozen, time); },
        [&] { afflict(server, Condition::wedged_loop, time); },
        [&] { afflict(server, Condition::wedged_pool, time); },
        [&] { afflict(server, Condition::frozen, up_to(14)); },
        [&] {
          for (int flap = 0; flap < 4; ++flap) {
            after(flap * 30s, [this, &server] { afflict(server, Condition::frozen, 13s); });
          }
        },
        [&] {
          world_.crash(server);
          after(up_to(40), [this, &server] { world_.restart(server); });
        },
        [&] { cut(server, index, time); },
        [&] {
          for (World::Server& each : world_.servers) cut(each, index, time / 2);
        },
        [&] {
          watcher.paused = true;
          after(time / 2, [&watcher] { watcher.paused = false; });
        },
        [&] {
          watcher.judge.reset();
          after(time / 2, [this, index] { world_.restart(index); });
        }};
    faults.at(random_.below(faults.size()))();
  }

  void step() {
    while (!planned_.empty() && planned_.begin()->first <= world_.now) {
      planned_.extract(planned_.begin()).mapped()();
    }
    if (world_.leader != std::exchange(leader_, world_.leader) || !all_monitors_run()) {
      settled_since_ = world_.now;
    }
    for (std::size_t index = 0; index < notes_.size(); ++index) observe(world_.servers[index], notes_[index]);
    world_.step();
  }

  bool all_monitors_run() const {
    return world_.leader &&
           std::all_of(world_.watchers.begin(), world_.watchers.end(), [this](const World::Watcher& watcher) {
             return watcher.running() == world_.has_session(watcher);
           });
  }

  void observe(const World::Server& server, Notes& notes) {
    for (std::size_t index = 0; index < 2; ++index) {
      if (server.condition != Condition::healthy || server.cut_off.at(index) ||
          !world_.watchers.at(index).running()) {
        notes.heard_since.at(index) = world_.now;
      }
    }
    const bool sick = server.condition != Condition::healthy && server.listed;
    notes.unguarded_for = sick && !guarded(server) ? notes.unguarded_for + 1s : 0s;
    EXPECT_LE(notes.unguarded_for, 50s) << server.provider.instance << " is still listed";
  }

  // Listed and evicted.
  std::pair<std::size_t, std::size_t> tally(const std::string& interface) const {
    const auto listed =
        std::count_if(world_.servers.begin(), world_.servers.end(), [&](const World::Server& server) {
          return server.interface == interface && server.listed && server.condition != Condition::dead &&
                 !world_.evicted(server);
        });
    const auto evicted = std::count_if(world_.records.begin(), world_.records.end(), [&](const auto& record) {
      return record.second.interfaces.front() == interface;
    });
    return {listed, evicted};
  }

  bool guarded(const World::Server& server) const {
    if (!world_.leader || world_.now - settled_since_ < world_.rules.hold_back() ||
        server.cut_off.at(*world_.leader)) {
      return true;
    }
    const auto silent = std::count_if(notes_.begin(), notes_.end(), [this](const Notes& notes) {
      return world_.now - notes.heard_since.at(*world_.leader) < 3s;
    });
    const auto [listed, evicted] = tally(server.interface);
    return silent >= 3 || (listed == 1 && server.condition == Condition::wedged_pool) ||
           evicted >= std::max<std::size_t>((listed + evicted) / 2, 1);
  }

  void check_order(const World::Server& server, Kind kind) {
    const Notes& notes = notes_.at(server.provider.address.port() - 1U);
    if (kind == Kind::remove) {
      EXPECT_LE(world_.now - notes.heard_since.at(*world_.leader), 1s)
          << server.provider.instance << " had not crashed";
    }
    if (kind != Kind::evict) return;
    ++evictions;
    for (const TimePoint since : notes.heard_since) {
      EXPECT_LE(world_.now - since, 12s)
          << server.provider.instance << " was healthy, and a monitor heard it";
    }
    std::size_t providers = tally(server.interface).second;
    std::size_t evicted_and_alive = 1;
    for (const World::Server& each : world_.servers) {
      if (each.interface != server.interface) continue;
      if (!world_.evicted(each) && (each.listed || &each == &server)) ++providers;
      if (world_.evicted(each) && each.condition != Condition::dead && world_.now < each.session_until) {
        ++evicted_and_alive;
      }
    }
    EXPECT_LE(evicted_and_alive, std::max<std::size_t>(providers / 2, 1)) << "over the cap";
  }

  Random random_;
  World world_;
  std::vector<Notes> notes_;
  std::multimap<TimePoint, std::function<void()>> planned_;
  std::optional<std::size_t> leader_;
  TimePoint settled_since_;
};

class Schedules : public ::testing::TestWithParam<std::uint64_t> {};

TEST_P(Schedules, TheUnstableGoTheHealthyStayTheCapHoldsAndTheHealedReturn) {
  int evictions = 0;
  for (std::uint64_t seed = GetParam(); seed < GetParam() + 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Schedule schedule(seed);
    schedule.run();
    evictions += schedule.evictions;
  }
  EXPECT_GT(evictions, 500);
  std::cout << evictions << " evictions\n";
}

INSTANTIATE_TEST_SUITE_P(FiveHundredFrom, Schedules, ::testing::Range<std::uint64_t>(0, 3000, 500));

void pass(World& world, Duration time) {
  for (; time > 0s; time -= 1s) world.step();
}

TEST(Verdicts, AFrozenOrWedgedServerGoesThirtySecondsAfterItsLastHeartbeat) {
  for (const Condition condition : {Condition::frozen, Condition::wedged_loop, Condition::wedged_pool}) {
    World world({2});
    pass(world, 1min);
    world.servers[0].condition = condition;
    pass(world, 28s);
    EXPECT_THAT(world.records, IsEmpty());
    pass(world, 2s);
    ASSERT_EQ(world.records.size(), 1U);
    EXPECT_THAT(
        world.records.begin()->second.reason,
        HasSubstr(condition == Condition::wedged_pool ? "it says that stuck" : "its port does not answer"));
  }
}

TEST(Verdicts, AFlappingServerGoesAtItsThirdStallWithTwoMonitorsToo) {
  World world({2});
  world.restart(1);
  for (int stall = 0; stall < 3; ++stall) {
    pass(world, 1min);
    EXPECT_THAT(world.records, IsEmpty());
    world.servers[0].condition = Condition::frozen;
    pass(world, 11s);
    world.servers[0].condition = Condition::healthy;
  }
  pass(world, 2s);
  EXPECT_EQ(world.records.size(), 1U);
}

TEST(Verdicts, NoneComesWithinThreeIdlePeriodsOfTakingOver) {
  World world({2});
  world.restart(1);
  pass(world, 1min);
  world.servers[0].condition = Condition::wedged_pool;
  world.watchers[0].judge.reset();
  pass(world, 59s);
  EXPECT_THAT(world.records, IsEmpty());
  pass(world, 2s);
  EXPECT_EQ(world.records.size(), 1U);
}

TEST(Verdicts, ARealScaleDownLiftsTheGuardByItself) {
  World world({10});
  pass(world, 1min);
  for (std::size_t index = 0; index < 6; ++index) world.servers[index].condition = Condition::frozen;
  pass(world, 29s);
  EXPECT_THAT(world.watchers[0].judge->guards(),
              ElementsAre("self-preservation: 6 of 10 servers are silent"));
  pass(world, 2s);
  EXPECT_THAT(world.watchers[0].judge->guards(), IsEmpty());
}

TEST(Verdicts, AnEvictedServerReturnsByProbesIfANewMonitorCannotHearIt) {
  const monitor::Rules rules;
  TimePoint now;
  monitor::Judge judge(rules, now);
  Provider provider;
  provider.instance = std::to_string(1);
  provider.heartbeats = true;
  judge.roster().recorded({.provider = provider, .time = now}, now);
  for (bool lifted = false; !lifted && now < TimePoint(1h); now += 1s) {
    const auto review = judge.review({"", true}, now);
    // A proxy in front of it refuses for a while.
    if (!review.to_probe.empty()) {
      judge.roster().probed(provider.instance,
                            now < TimePoint(1min) ? monitor::Probe::refused : monitor::Probe::answered, now);
    }
    judge.roster().examined(provider.instance, true, now);
    lifted = !review.orders.empty() && review.orders.front().kind == Kind::lift;
  }
  EXPECT_NEAR(static_cast<double>(now.time_since_epoch() / 1s), 330, 10);
}

TEST(Verdicts, OneThatNoMonitorCanReachOrThatPromisedNothingIsNotJudged) {
  World world({4});
  world.servers[0].cut_off[0] = true;
  world.servers[1].provider.heartbeats = false;
  pass(world, 1min);
  world.servers[1].condition = Condition::wedged_loop;
  pass(world, 1h);
  EXPECT_THAT(world.records, IsEmpty());
}

}  // namespace
}  // namespace roost::test
