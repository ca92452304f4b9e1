#pragma once

#include <map>

#include "directory/last_resort.h"
#include "directory/live_rules.h"
#include "discovery/list_keeper.h"
#include "roost/discovery/feed.h"

namespace roost {

// Keeps a feed in step with one interface's directory and the live rules. It leaves the last listing in place
// while ZooKeeper is away, and starts from a snapshot if it is away at first.
class ServiceWatch final : public Mirror {
 public:
  // `rules` and `snapshots` may be null.
  ServiceWatch(zk::Session& session, std::string interface, std::shared_ptr<Feed> feed,
               const LiveRules* rules, SnapshotStore* snapshots);

  void begin();
  void on_rules_changed() { publish(); }

 private:
  void on_listed(std::int64_t birth, const std::vector<std::string>& names) override;
  void on_node(const std::string& name, const Result<std::string>& data) override;
  void on_gone(const std::string& name) override;
  asio::awaitable<Status> on_current() override;
  void on_refused(const Error& error) override;
  void on_disconnected() override;

  void start_from_snapshot();
  void publish();
  void save() const;

  std::string interface_;
  std::shared_ptr<Feed> feed_;
  const LiveRules* rules_;
  SnapshotStore* snapshots_;
  std::map<std::string, Result<Provider>> nodes_;  // By name.
  ListKeeper keeper_;
  LastResort last_resort_;
  std::string similar_interface_;
  std::int64_t birth_ = 0;  // Of the directory, or 0 if there is none.
  bool reborn_ = false;  // The latest listing is of another directory than the one before, as after a wipe.
  bool whole_ = false;   // `nodes_` is all that ZooKeeper had at some moment.
  bool from_snapshot_ = false;
  bool evictions_read_ = false;
  bool catching_up_ = false;  // ZooKeeper has been away since the list was last current.
  Timer give_up_{[this] { feed_->publish(session().unreachable()); }};
  Timer snapshot_wait_{[this] { start_from_snapshot(); }};
};

}  // namespace roost
