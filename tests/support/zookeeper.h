#pragma once

#include <array>
#include <list>
#include <optional>
#include <set>
#include <string>

#include "support/process.h"
#include "support/sockets.h"

struct _zhandle;  // NOLINT(bugprone-reserved-identifier): the C client's name for it.

namespace roost::test {

// A real ZooKeeper server of the test's own. It is killed when this object goes.
class ZooKeeperServer {
 public:
  explicit ZooKeeperServer(const std::string& ip = "127.0.0.1", std::uint16_t port = 0)
      : port_(Socket::reserve(ip, port)) {
    start();
  }

  // A member of an ensemble, yet to be launched. `peers` are the "host:port:port" of all, in the order of
  // their ids.
  ZooKeeperServer(std::size_t id, std::vector<std::string> peers);

  Endpoint endpoint() const { return port_.local(); }
  std::string url() const { return "zk://" + port_.address(); }

  // Returns once it takes sessions.
  void start() {
    launch();
    await();
  }
  void launch();
  void await();
  bool leads() const;
  void kill() { process_.reset(); }
  bool has_session(std::int64_t id) const;
  // While it is down.
  void wipe() const { std::filesystem::remove_all(files_.path("data")); }

 private:
  Scratch files_;
  Socket port_;
  std::vector<std::string> seat_;
  std::optional<Process> process_;
};

// Three servers, all running.
struct Ensemble {
  Ensemble();
  void start();
  std::string addresses() const;

  std::array<Socket, 6> peer_ports;
  std::list<ZooKeeperServer> servers;
};

// Another tool's view of the tree: the C client's blocking calls, and nothing of Roost's.
class Observer {
 public:
  struct Node {
    std::string data;
    std::int64_t owner;
  };

  explicit Observer(const ZooKeeperServer& server);
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  std::optional<Node> node(const std::string& path) const;
  bool has(const std::string& path) const { return node(path).has_value(); }
  // Empty if there is no such node.
  std::set<std::string> children(const std::string& path) const;

  // Creates it, with its parents, or changes its data.
  void put(const std::string& path, const std::string& data = {}) const;
  // With all below it.
  void remove(const std::string& path) const;
  void make_read_only(const std::string& path) const;
  // Each entry of its ACL, as in "anyone reads" and "alice writes".
  std::set<std::string> access(const std::string& path) const;

 private:
  _zhandle* handle_;
};

}  // namespace roost::test
