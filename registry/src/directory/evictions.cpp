#include "directory/evictions.h"

#include <set>

#include "directory/fence.h"
#include "directory/paths.h"
#include "directory/records.h"

namespace roost {
namespace {

using Kind = zk::Write::Kind;

asio::awaitable<zk::Response> remove_node(zk::Session& session, const std::string& path) {
  return session.commit({{Kind::remove, path, {}}});
}

}  // namespace

asio::awaitable<Status> record_eviction(zk::Session& session, v1::EvictionRecord record) {
  const std::string path = paths::eviction(record.instance());
  const std::set<std::string> interfaces(record.interfaces().begin(), record.interfaces().end());
  for (;;) {
    zk::Transaction writes;
    writes.push_back({Kind::create, path, write_eviction(record)});
    for (const std::string& interface : interfaces) {
      const auto node = co_await FencedNode::read(session, paths::directory(interface), record.address());
      if (!node) co_return node.error();
      node->exists() && node->instance() == record.instance() ? node->add_removal(writes)
                                                              : node->add_check(writes);
    }
    const zk::Response written = co_await session.commit(std::move(writes));
    if (written.ok() || written.outcome == zk::Outcome::node_exists) co_return Status();
    if (!written.raced()) co_return written.error("write " + path);
    if (written.missing()) {
      const Status created = co_await session.create_path(paths::kEvictions);
      if (!created) co_return created;
    }
  }
}

asio::awaitable<Status> lift_eviction(zk::Session& session, std::string instance) {
  const std::string path = paths::eviction(instance);
  for (;;) {
    const zk::Response listed = co_await session.watch_children(path);
    if (!listed.ok()) co_return listed.missing() ? Status() : listed.error("read " + path);
    zk::Transaction writes;
    for (const std::string& name : listed.children)
      writes.push_back({Kind::remove, paths::child(path, name), {}});
    writes.push_back({Kind::remove, path, {}});
    const zk::Response removed = co_await session.commit(std::move(writes));
    if (removed.ok()) co_return Status();
    // The presence node may have come or gone meanwhile. Anything else below the record is not ours to wait
    // out.
    if (!removed.missing() && (removed.outcome != zk::Outcome::not_empty || !listed.children.empty())) {
      co_return removed.error("remove " + path);
    }
  }
}

asio::awaitable<Result<bool>> discard_eviction(zk::Session& session, std::string instance) {
  const std::string path = paths::eviction(instance);
  const zk::Response removed = co_await remove_node(session, path);
  if (removed.answered() || removed.outcome == zk::Outcome::not_empty) co_return removed.answered();
  co_return removed.error("remove " + path);
}

}  // namespace roost
