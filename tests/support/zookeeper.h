#pragma once

#include <optional>
#include <set>
#include <string>

#include "support/process.h"
#include "support/sockets.h"

struct _zhandle;  // NOLINT(bugprone-reserved-identifier): the C client's name for it.

namespace roost::test {

// A real ZooKeeper server of the test's own.
class ZooKeeperServer {
 public:
  explicit ZooKeeperServer(const std::string& ip = "127.0.0.1", std::uint16_t port = 0)
      : port_(Socket::reserve(ip, port)) {
    start();
  }

  Endpoint endpoint() const { return port_.local(); }
  std::string url() const { return "zk://" + port_.address(); }

  // Returns once it takes sessions.
  void start();
  void kill() { process_.reset(); }
  bool has_session(std::int64_t id) const;
  // While it is down.
  void wipe() const { std::filesystem::remove_all(files_.path("data")); }

 private:
  Scratch files_;
  Socket port_;
  std::optional<Process> process_;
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

 private:
  _zhandle* handle_;
};

}  // namespace roost::test
