#pragma once

#include <map>
#include <set>

#include "roost/discovery/feed.h"
#include "zk/reconciler.h"

namespace roost {

// Keeps a feed in step with one interface's directory. It reads only the nodes that have changed, and
// leaves the last listing in place while ZooKeeper is away.
class ServiceWatch final : public zk::Reconciler {
 public:
  ServiceWatch(zk::Session& session, std::string directory, std::shared_ptr<Feed> feed)
      : Reconciler(session), directory_(std::move(directory)), feed_(std::move(feed)) {}

  void begin();

 private:
  asio::awaitable<Status> reconcile() override;
  void on_connected(bool fresh) override;
  void on_disconnected() override;
  void on_change(const std::string& path) override;

  asio::awaitable<Status> read_nodes(std::vector<std::string> paths);
  void publish();

  std::string directory_;
  std::shared_ptr<Feed> feed_;
  std::map<std::string, Result<Provider>> nodes_;  // By path.
  // The nodes whose data is current and watched. A node can be replaced without its name changing.
  std::set<std::string> watched_;
  Timer give_up_{[this] { feed_->publish(session().unreachable()); }};
};

}  // namespace roost
