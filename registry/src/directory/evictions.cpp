#include "directory/evictions.h"

#include <set>

#include "directory/fence.h"
#include "directory/paths.h"
#include "directory/records.h"
#include "directory/writes.h"

namespace roost {
namespace {

asio::awaitable<Status> remove_with(zk::Session& session, std::string term, v1::EvictionRecord record,
                                    zk::Transaction also) {
  const std::set<std::string> interfaces(record.interfaces().begin(), record.interfaces().end());
  for (;;) {
    zk::Transaction writes = also;
    for (const std::string& interface : interfaces) {
      const auto node = co_await FencedNode::read(session, paths::directory(interface), record.address());
      if (!node) co_return node.error();
      node->exists() && node->instance() == record.instance() ? node->add_removal(writes)
                                                              : node->add_check(writes);
    }
    const zk::Response written = co_await commit_in_term(session, term, std::move(writes));
    if (written.ok() || written.outcome == zk::Outcome::node_exists) co_return Status();
    if (!written.raced()) co_return written.error("remove " + record.address());
    if (written.missing()) {
      const Status created = co_await session.create_path(paths::kEvictions);
      if (!created) co_return created;
    }
  }
}

}  // namespace

asio::awaitable<Status> record_eviction(zk::Session& session, std::string term, v1::EvictionRecord record) {
  zk::Transaction recording{
      {zk::Write::Kind::create, paths::eviction(record.instance()), write_eviction(record)}};
  return remove_with(session, std::move(term), std::move(record), std::move(recording));
}

asio::awaitable<Status> remove_nodes(zk::Session& session, std::string term, v1::EvictionRecord record) {
  return remove_with(session, std::move(term), std::move(record), {});
}

asio::awaitable<Status> remove_eviction(zk::Session& session, std::string term, std::string instance) {
  const std::string path = paths::eviction(instance);
  zk::Transaction writes;
  writes.push_back({zk::Write::Kind::remove, path, {}});
  const zk::Response removed = co_await commit_in_term(session, std::move(term), std::move(writes));
  co_return removed.answered() ? Status() : removed.error("remove " + path);
}

asio::awaitable<Result<bool>> holds_session(zk::Session& session, std::string instance) {
  const std::string path = paths::presence(instance);
  const zk::Response found = co_await session.exists(path, zk::Watch::no);
  if (!found.answered()) co_return found.error("read " + path);
  co_return found.ok();
}

}  // namespace roost
