#include "simulation/world.h"

namespace roost::test {
namespace {

using namespace std::chrono_literals;
using monitor::Order;
using monitor::Probe;

constexpr Duration kSessionTimeout = 30s;

}  // namespace

World::World(const std::vector<std::size_t>& sizes) {
  for (std::size_t interface = 0; interface < sizes.size(); ++interface) {
    for (std::size_t count = 0; count < sizes[interface]; ++count) {
      Server& server = servers.emplace_back();
      server.interface = fmt::format("I{}", interface);
      server.provider.address = {"host", static_cast<std::uint16_t>(servers.size())};
      server.provider.heartbeats = true;
      restart(server);
    }
  }
  restart(0);
}

void World::crash(Server& server) {
  if (std::exchange(server.condition, Condition::dead) == Condition::dead) return;
  for (std::size_t index = 0; index < watchers.size(); ++index) {
    if (watchers.at(index).judge && !server.cut_off.at(index)) {
      watchers.at(index).judge->roster().disconnected(server.provider.instance, now);
    }
  }
}

void World::restart(Server& server) {
  crash(server);
  server.condition = Condition::healthy;
  server.provider.instance = std::to_string(++instances_);
}

void World::restart(std::size_t watcher) {
  watchers.at(watcher) = {};
  watchers.at(watcher).judge = std::make_unique<monitor::Judge>(rules, now);
  if (leader == watcher) leader.reset();
}

void World::step() {
  now += 1s;
  step_zookeeper();
  for (std::size_t index = 0; index < watchers.size(); ++index) {
    if (watchers.at(index).running()) step_watcher(index);
  }
}

void World::step_zookeeper() {
  for (Watcher& watcher : watchers) {
    if (watcher.running()) watcher.session_until = now + kSessionTimeout;
  }
  if (leader && !has_session(watchers.at(*leader))) leader.reset();
  const bool records_hold = has_session(watchers[0]) || has_session(watchers[1]);
  for (Server& server : servers) {
    if (server.condition != Condition::frozen && server.condition != Condition::dead) {
      server.session_until = now + kSessionTimeout;
      server.listed = !(records_hold && evicted(server));
    }
    server.listed = server.listed && now < server.session_until;
  }
}

void World::show_tree(Watcher& watcher) {
  monitor::Roster& roster = watcher.judge->roster();
  std::erase_if(watcher.known_nodes, [&](const auto& node) {
    const auto& [interface, provider] = node.second;
    const Server& server = servers.at(provider.address.port() - 1U);
    if (server.listed && server.provider.instance == node.first) return false;
    roster.unlisted(interface, node.first, now);
    return true;
  });
  for (const Server& server : servers) {
    if (server.listed &&
        watcher.known_nodes.try_emplace(server.provider.instance, server.interface, server.provider).second) {
      roster.listed(server.interface, server.provider, now);
    }
  }
  std::erase_if(watcher.known_records, [&](const std::string& instance) {
    if (records.contains(instance)) return false;
    roster.lifted(instance, now);
    return true;
  });
  for (const auto& [instance, record] : records) {
    if (watcher.known_records.insert(instance).second) roster.recorded(record, now);
  }
}

void World::step_watcher(std::size_t index) {
  Watcher& watcher = watchers.at(index);
  monitor::Roster& roster = watcher.judge->roster();
  if (!leader) leader = index;
  show_tree(watcher);
  watcher.judge->ballots().clear();
  if (const Watcher& other = watchers.at(1 - index); has_session(other)) {
    watcher.judge->ballots()["other"] = other.ballot;
  }
  for (const Server& server : servers) {
    const bool due = (now.time_since_epoch() / 1s + server.provider.address.port()) % 2 == 0;
    const bool stuck = server.condition == Condition::wedged_pool;
    if (due && !server.cut_off.at(index) && (stuck || server.condition == Condition::healthy)) {
      roster.heard({server.provider.instance, false, stuck ? "stuck" : ""}, now);
    }
  }
  for (; !watcher.probes.empty() && watcher.probes.begin()->first <= now;
       watcher.probes.erase(watcher.probes.begin())) {
    roster.probed(watcher.probes.begin()->second.first, watcher.probes.begin()->second.second, now);
  }

  const monitor::Judge::Review review = watcher.judge->review({"", leader == index}, now);
  watcher.ballot = review.ballot;
  for (const monitor::Dossier* server : review.to_probe) probe(index, server->provider);
  for (const Order& order : review.orders) carry_out(order, roster);
  roster.take_events();
}

void World::probe(std::size_t index, const Provider& target) {
  static constexpr std::array kByCondition{Probe::answered, Probe::mute, Probe::mute, Probe::answered,
                                           Probe::refused};
  const Server& server = servers.at(target.address.port() - 1U);
  const Probe outcome = server.cut_off.at(index)
                            ? Probe::unreachable
                            : kByCondition.at(static_cast<std::size_t>(server.condition));
  const bool at_once = outcome == Probe::answered || outcome == Probe::refused;
  watchers.at(index).probes.emplace(now + (at_once ? 0s : rules.probe_period()),
                                    std::pair(target.instance, outcome));
}

void World::carry_out(const Order& order, monitor::Roster& roster) {
  const std::string& instance = order.subject.provider.instance;
  Server& server = servers.at(order.subject.provider.address.port() - 1U);
  const bool current = server.provider.instance == instance;
  if (current && on_order) on_order(server, order.kind);
  if (current && (order.kind == Order::Kind::evict || order.kind == Order::Kind::remove)) {
    server.listed = false;
  }
  switch (order.kind) {
    case Order::Kind::evict:
      return roster.recorded(records[instance] = order.subject, now);
    case Order::Kind::remove:
      return roster.removed(instance);
    case Order::Kind::lift:
      records.erase(instance);
      return roster.lifted(instance, now);
    case Order::Kind::examine:
      return roster.examined(instance, current && now < server.session_until, now);
  }
}

}  // namespace roost::test
