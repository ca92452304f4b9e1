#pragma once

#include "directory/rule_watch.h"
#include "discovery/rule_book.h"

namespace roost {

// The cordons, weights and routes in ZooKeeper. For the session's loop.
class LiveRules {
 public:
  // It starts to watch at once. `snapshots` may be null.
  LiveRules(zk::Session& session, SnapshotStore* snapshots, const std::function<void()>& on_update);

  const RuleBook& book() const { return book_; }
  bool known() const;
  void stop();

 private:
  RuleBook book_;
  std::vector<std::shared_ptr<RuleWatch>> watches_;
};

// Writes one rule's node. Without data it lifts the rule: the node is removed, or if ZooKeeper does not have
// it, `lifted` is written for the callers that remember it.
asio::awaitable<Status> store_rule(zk::Session& session, std::string directory, std::string name,
                                   std::optional<std::string> data);

}  // namespace roost
