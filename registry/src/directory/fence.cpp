#include "directory/fence.h"

#include "directory/paths.h"
#include "directory/records.h"

namespace roost {

asio::awaitable<Result<FencedNode>> FencedNode::read(zk::Session& session, std::string directory,
                                                     std::string name, zk::Watch watch) {
  FencedNode read;
  read.path_ = paths::child(directory, name);
  read.directory_path_ = std::move(directory);
  read.directory_ = co_await session.get(read.directory_path_);
  if (!read.directory_.answered()) co_return read.directory_.error("read " + read.directory_path_);
  read.node_ = co_await session.get(read.path_, watch);
  if (!read.node_.answered()) co_return read.node_.error("read " + read.path_);
  if (read.exists()) read.instance_ = instance_in(read.node_.data);
  co_return read;
}

void FencedNode::add_check(zk::Transaction& writes) const {
  if (directory_exists()) writes.push_back({zk::Write::Kind::check, directory_path_, {}, directory_.version});
}

void FencedNode::add_removal(zk::Transaction& writes) const {
  add_check(writes);
  writes.push_back({zk::Write::Kind::remove, path_, {}});
}

void FencedNode::add_registration(zk::Transaction& writes, std::string data) const {
  // Taking over is one transaction, so callers never see a gap.
  if (exists()) add_removal(writes);
  writes.push_back({zk::Write::Kind::set, directory_path_, directory_.data});
  writes.push_back({zk::Write::Kind::create_ephemeral, path_, std::move(data)});
}

void FencedNode::add_change(zk::Transaction& writes, std::optional<std::string> data) const {
  using Kind = zk::Write::Kind;
  writes.push_back({Kind::set, directory_path_, directory_.data, directory_.version});
  if (!data) return writes.push_back({Kind::remove, path_, {}, node_.version});
  writes.push_back({exists() ? Kind::set : Kind::create, path_, std::move(*data), node_.version});
}

}  // namespace roost
