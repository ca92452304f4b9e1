#pragma once

#include "directory/fence.h"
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
  // They are in force, though ZooKeeper has lost them.
  bool has_lost_routes(const std::string& interface) const;
  void stop();

 private:
  RuleBook book_;
  std::vector<std::shared_ptr<RuleWatch>> watches_;
};

// Writes one rule's node. Without data it lifts the rule: the node is removed, or if ZooKeeper does not have
// it, `lifted` is written for the callers that remember it.
asio::awaitable<Status> store_rule(zk::Session& session, std::string directory, std::string name,
                                   std::optional<std::string> data);

// An interface's routes, as read in order to change them.
struct RoutesDraft {
  FencedNode node;
  std::vector<Route> routes;
};

// Where the node is lost or cannot be read, the routes are those that `rules` keep in force. It may be null.
asio::awaitable<Status> read_draft(zk::Session& session, const LiveRules* rules, std::string interface,
                                   std::shared_ptr<RoutesDraft> draft);
// Fails as ABORTED if any routes have been written since it was read. No routes lift the rule, as above.
asio::awaitable<Status> store_draft(zk::Session& session, std::shared_ptr<const RoutesDraft> draft);

}  // namespace roost
