#pragma once

#include <map>
#include <mutex>
#include <set>

#include "directory/paths.h"
#include "directory/service_watch.h"
#include "roost/discovery/registry.h"

namespace roost {

// The registry in ZooKeeper, on one session.
class ZooKeeperRegistry final : public Registry {
 public:
  // The settings must be valid.
  ZooKeeperRegistry(const zk::Location& location, const ZooKeeperSettings& settings, const Log& log);
  ZooKeeperRegistry(const ZooKeeperRegistry&) = delete;
  ZooKeeperRegistry& operator=(const ZooKeeperRegistry&) = delete;
  ~ZooKeeperRegistry() override;

  std::shared_ptr<Feed> watch(const std::string& interface) override;
  std::unique_ptr<Registration> publish(Offer offer) override;
  std::vector<Endpoint> servers() const override { return session_.location().servers; }

  void write_metrics(MetricSheet& sheet) override;
  Result<std::vector<std::string>> interfaces() override;
  Result<bool> has_session(const std::string& instance) override;
  std::vector<std::string> remembered_interfaces() const override {
    return snapshots_ ? snapshots_->children_of(paths::kInterfaces) : std::vector<std::string>();
  }

  zk::Session& session() { return session_; }

 private:
  class Entry;

  Status store_cordon(const Endpoint& address, const std::optional<CordonOrder>& order) override;
  Status store_weight(const Endpoint& address, std::optional<std::uint32_t> weight) override;
  Status store_routes(const std::string& interface, const RouteEdit& edit) override;
  Status store(const char* directory, const std::string& name, const std::optional<std::string>& data);
  void begin_watch(const std::string& interface, const std::shared_ptr<Feed>& feed);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Feed>> feeds_;
  std::unique_ptr<SnapshotStore> snapshots_;
  // These three are for the session's loop.
  std::set<std::shared_ptr<zk::Reconciler>> reconcilers_;
  std::vector<std::shared_ptr<ServiceWatch>> services_;
  std::optional<LiveRules> rules_;
  zk::Session session_;  // Last, since the passes that it lets finish use the rest.
};

}  // namespace roost
