#pragma once

#include "directory/mirror.h"
#include "directory/snapshot_store.h"

namespace roost {

// Keeps one kind of live rule in step with its directory. If a rule cannot be read, its last good form stays.
// If the directory itself has gone or been made anew, ZooKeeper has lost its data: the rules that it held
// then stay until each is written again.
class RuleWatch final : public Mirror {
 public:
  // Puts the rule of that name in force, or with no data takes it away. After an error nothing has changed.
  using Apply = std::function<Status(const std::string& name, const std::string* data)>;

  // `snapshots` may be null. `on_update` follows each change, and the first reading.
  RuleWatch(zk::Session& session, std::string directory, SnapshotStore* snapshots, Apply apply,
            std::function<void()> on_update)
      : Mirror(session, std::move(directory)),
        snapshots_(snapshots),
        apply_(std::move(apply)),
        on_update_(std::move(on_update)) {}

  void begin();
  // True once ZooKeeper has said what the rules are.
  bool known() const { return known_; }
  bool is_lost(const std::string& name) const { return orphans_.contains(name); }

 private:
  void on_listed(std::int64_t birth, const std::vector<std::string>& names) override;
  void on_node(const std::string& name, const Result<std::string>& data) override;
  void on_gone(const std::string& name) override;
  asio::awaitable<Status> on_current() override;
  void on_refused(const Error& error) override;
  void keep_orphan(const std::string& name);

  SnapshotStore* snapshots_;
  Apply apply_;
  std::function<void()> on_update_;
  std::int64_t birth_ = 0;
  std::map<std::string, std::string> in_force_;
  std::set<std::string> orphans_;  // In force, though ZooKeeper has lost them.
  bool known_ = false;
};

}  // namespace roost
