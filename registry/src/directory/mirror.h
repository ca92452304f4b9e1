#pragma once

#include <map>
#include <set>

#include "zk/reconciler.h"

namespace roost {

// Follows the children of one directory and their data, reading only what has changed.
class Mirror : public zk::Reconciler {
 protected:
  Mirror(zk::Session& session, std::string directory)
      : Reconciler(session), directory_(std::move(directory)) {}

  const std::string& directory() const { return directory_; }

  // Before the children that it lists. `birth` tells directories of one name apart, and is 0 if there is
  // none.
  virtual void on_listed(std::int64_t /*birth*/, const std::vector<std::string>& /*names*/) {}
  // An error says that the node is there but cannot be read.
  virtual void on_node(const std::string& name, const Result<std::string>& data) = 0;
  virtual void on_gone(const std::string& name) = 0;
  // All is as ZooKeeper has it.
  virtual asio::awaitable<Status> on_current() = 0;
  // ZooKeeper answers, but will not list the directory.
  virtual void on_refused(const Error& error) = 0;

 private:
  asio::awaitable<Status> reconcile() final;
  void on_connected(bool fresh) final;
  void on_change(const std::string& path) final;
  asio::awaitable<Status> list();
  asio::awaitable<Status> read_stale();

  std::string directory_;
  bool listed_ = false;
  std::set<std::string> names_;
  std::set<std::string> stale_;      // A node can be replaced without its name changing, so each has a watch.
  std::set<std::string> unwatched_;  // But for these, for which there was no room.
  Timer poll_{[this] {
    stale_.merge(unwatched_);
    wake();
  }};
};

}  // namespace roost
