#pragma once

#include <map>
#include <mutex>
#include <set>

#include "roost/discovery/registry.h"
#include "zk/reconciler.h"

namespace roost {

// The registry in ZooKeeper, on one session.
class ZooKeeperRegistry final : public Registry {
 public:
  ZooKeeperRegistry(zk::Location location, const ZooKeeperSettings& settings, const Log& log)
      : session_(std::move(location), settings, log) {}
  ZooKeeperRegistry(const ZooKeeperRegistry&) = delete;
  ZooKeeperRegistry& operator=(const ZooKeeperRegistry&) = delete;
  ~ZooKeeperRegistry() override;

  std::shared_ptr<Feed> watch(const std::string& interface) override;
  std::unique_ptr<Registration> publish(Offer offer) override;
  std::vector<Endpoint> servers() const override { return session_.location().servers; }

  zk::Session& session() { return session_; }

 private:
  class Entry;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Feed>> feeds_;
  std::set<std::shared_ptr<zk::Reconciler>> reconcilers_;  // For the session's loop.
  zk::Session session_;  // Last, since the passes that it lets finish use the rest.
};

}  // namespace roost
