#pragma once

#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/zookeeper.h"

namespace roost::test {

inline constexpr const char* kLabDirectory = "/register/lab.Lab";

inline std::string lab_node(const std::string& address) { return kLabDirectory + ("/" + address); }

// A test with a ZooKeeper of its own, and an independent client of it.
class ZooKeeperTest : public ::testing::Test {
 protected:
  // Long enough that no session ends unless the test ends it.
  Settings settings() const { return settings(zookeeper.endpoint().to_string(), 60s); }

  static Settings settings(const std::string& servers, Duration session_timeout) {
    Settings chosen = patient_settings();
    chosen.registry = "zk://" + servers;
    chosen.zookeeper.session_timeout = session_timeout;
    return chosen;
  }

  // A program of this build on the same terms.
  std::vector<std::string> command(const std::string& name, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(),
                 {program(name), "--registry", zookeeper.url(), "--session-timeout", "60s", "--registry-wait",
                  "30s", "--connect-timeout", "30s", "--call-timeout", "30s"});
    return flags;
  }

  void stop_zookeeper() {
    tree.reset();
    zookeeper.kill();
  }
  void restart_zookeeper() {
    zookeeper.start();
    tree.emplace(zookeeper);
  }

  // The session that holds a node, or 0.
  std::int64_t owner_of(const std::string& path) const {
    const auto node = tree->node(path);
    return node ? node->owner : 0;
  }

  ZooKeeperServer zookeeper;
  std::optional<Observer> tree{zookeeper};
};

// The addresses that a runtime knows for the lab. None, if the registry is unreachable.
inline std::set<std::string> known_to(Node& node) {
  std::set<std::string> addresses;
  const auto listing = node.runtime.lookup("lab.Lab");
  if (!listing) return addresses;
  for (const Provider& provider : listing->providers) addresses.insert(provider.address.to_string());
  return addresses;
}

inline bool comes_to_know(Node& node, const std::set<std::string>& addresses) {
  return eventually([&] { return known_to(node) == addresses; });
}

}  // namespace roost::test
