#pragma once

#include <functional>
#include <optional>
#include <set>

#include "directory/fence.h"
#include "roost/discovery/registry.h"
#include "zk/reconciler.h"

namespace roost {

// Keeps one server's nodes in ZooKeeper: again after a lost session or a wipe, but not while it is evicted.
class Publisher final : public zk::Reconciler {
 public:
  // The offer must not be empty.
  Publisher(zk::Session& session, Offer offer);

  // `settled` is called once, when the nodes are first in place or ZooKeeper has refused them.
  void begin(std::function<void(Status)> settled);
  // Removes the nodes that are still this server's, calls `done`, and stops.
  void leave(std::function<void(Status)> done);

 private:
  // What the tree says about this instance's eviction.
  enum class Standing { clear, evicted, evicted_but_no_monitor };

  asio::awaitable<Status> reconcile() override;
  asio::awaitable<Status> stay();
  asio::awaitable<Status> go();
  asio::awaitable<Result<Standing>> read_standing();
  asio::awaitable<Status> show_presence();
  asio::awaitable<Status> claim(std::string interface, Standing standing);
  asio::awaitable<Status> release_all();

  bool is_ours(const FencedNode& node) const;

  Offer offer_;
  std::string name_;
  std::string instance_;
  std::set<std::string> held_;    // The nodes that have been ours at some time.
  std::set<std::string> listed_;  // Those that were ours when last read.
  bool evicted_ = false;
  bool leaving_ = false;
  bool another_pass_needed_ = false;
  std::function<void(Status)> waiter_;
};

}  // namespace roost
