#pragma once

#include <array>
#include <functional>

#include "judge/judge.h"

namespace roost::test {

// Real judges under the default rules, and models of the servers, the network and ZooKeeper. A step is one
// second.
class World {
 public:
  enum class Condition { healthy, frozen, wedged_loop, wedged_pool, dead };

  struct Server {
    Provider provider;
    std::string interface;
    Condition condition = Condition::healthy;
    TimePoint session_until{};
    bool listed = false;
    std::array<bool, 2> cut_off{};  // From each monitor.
  };

  struct Watcher {
    std::unique_ptr<monitor::Judge> judge;  // Null while its process is dead.
    bool paused = false;
    TimePoint session_until{};
    monitor::Ballot ballot;
    std::map<std::string, std::pair<std::string, Provider>> known_nodes;
    std::set<std::string> known_records;
    std::multimap<TimePoint, std::pair<std::string, monitor::Probe>> probes;

    bool running() const { return judge && !paused; }
  };

  // One interface for each size.
  explicit World(const std::vector<std::size_t>& sizes);

  void step();
  void crash(Server& server);
  void restart(Server& server);
  void restart(std::size_t watcher);

  bool has_session(const Watcher& watcher) const { return now < watcher.session_until; }
  bool evicted(const Server& server) const { return records.contains(server.provider.instance); }

  const monitor::Rules rules{};
  TimePoint now = TimePoint() + std::chrono::hours(1);
  std::vector<Server> servers;
  std::array<Watcher, 2> watchers;
  std::optional<std::size_t> leader;
  std::map<std::string, monitor::Eviction> records;
  // Called just before an order takes effect.
  std::function<void(const Server&, monitor::Order::Kind)> on_order;

 private:
  void step_zookeeper();
  void show_tree(Watcher& watcher);
  void step_watcher(std::size_t index);
  void probe(std::size_t index, const Provider& target);
  void carry_out(const monitor::Order& order, monitor::Roster& roster);

  int instances_ = 0;
};

}  // namespace roost::test
