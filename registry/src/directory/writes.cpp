#include "directory/writes.h"

namespace roost {

asio::awaitable<zk::Response> commit_in_term(zk::Session& session, std::optional<std::string> term,
                                             zk::Transaction writes) {
  if (term) writes.insert(writes.begin(), {zk::Write::Kind::check, *term, {}});
  zk::Response written = co_await session.commit(std::move(writes));
  if (!term || !written.missing()) co_return written;
  const zk::Response held = co_await session.exists(*term, zk::Watch::no);
  if (!held.missing()) co_return held.ok() ? written : held;
  written.outcome = zk::Outcome::failed;
  written.detail = "this monitor is no longer the elected one";
  co_return written;
}

asio::awaitable<Result<zk::Response>> change_or_create(zk::Session& session, std::optional<std::string> term,
                                                       zk::Write change) {
  zk::Transaction writes(1, change);
  zk::Response changed = co_await commit_in_term(session, term, writes);
  if (!changed.missing()) co_return changed;
  const std::string parent = change.path.substr(0, change.path.rfind('/'));
  const Status parents = co_await session.create_path(parent);
  if (!parents) co_return parents.error();
  writes.front().kind = zk::Write::Kind::create;
  co_return co_await commit_in_term(session, term, writes);
}

}  // namespace roost
