#pragma once

#include <optional>

#include "zk/session.h"

// No write can be made conditional on who owns a node, so a plain delete could hit a successor. Instead,
// every registration raises its directory's version, and every removal checks the version that it read
// before it read the node.
namespace roost {

// A provider node, or an interface's routes, and its directory, read in the order that the fence needs.
class FencedNode {
 public:
  static asio::awaitable<Result<FencedNode>> read(zk::Session& session, std::string directory,
                                                  std::string name, zk::Watch watch = zk::Watch::no);

  const std::string& path() const { return path_; }
  bool directory_exists() const { return directory_.ok(); }
  bool exists() const { return node_.ok(); }
  std::int64_t owner() const { return node_.owner; }
  const std::string& data() const { return node_.data; }
  const std::string& instance() const { return instance_; }

  // Each adds writes that fail if the node is no longer as it was read.
  void add_removal(zk::Transaction& writes) const;
  void add_registration(zk::Transaction& writes, std::string data) const;
  // For a persistent node. Without data, it is removed.
  void add_change(zk::Transaction& writes, std::optional<std::string> data) const;
  // For a node that is absent or another's: the transaction fails if anybody has registered since.
  void add_check(zk::Transaction& writes) const;

 private:
  std::string directory_path_;
  std::string path_;
  zk::Response directory_;
  zk::Response node_;
  std::string instance_;
};

}  // namespace roost
