#include "daemon/election.h"

#include "directory/paths.h"

namespace roost::monitor {

void Election::begin() { start({paths::kLeader, paths::child(paths::kBallots, address_)}); }

void Election::cast(std::string ballot) {
  ballot_ = std::move(ballot);
  wake();
}

void Election::on_connected(bool fresh) {
  succeeding_ = succeeding_ || fresh;
  wake();
}

asio::awaitable<Status> Election::reconcile() {
  Status status;
  if (stands_) status = co_await write_ballot();
  if (status) status = co_await claim_lead();
  if (status) succeeding_ = false;
  co_return status;
}

asio::awaitable<Status> Election::write_ballot() {
  const std::string path = paths::child(paths::kBallots, address_);
  const zk::Response found = co_await session().get(path, zk::Watch::yes);
  if (!found.answered()) co_return found.error("read " + path);
  const bool ours = found.ok() && found.owner == session().id();
  if (ours ? found.data == ballot_ : found.ok() && !succeeding_) co_return Status();
  if (found.missing()) {
    const Status parents = co_await session().create_path(paths::kBallots);
    if (!parents) co_return parents;
  }
  zk::Transaction writes;
  if (found.ok() && !ours) writes.push_back({zk::Write::Kind::remove, path, {}});
  writes.push_back({ours ? zk::Write::Kind::set : zk::Write::Kind::create_ephemeral, path, ballot_});
  const zk::Response written = co_await session().commit(std::move(writes));
  if (!written.ok() && !written.raced()) co_return written.error("write " + path);
  wake();  // To watch it, or to try again.
  co_return Status();
}

// The leader holds the directory's only child. Taking the lead raises the directory's version, so only one
// can.
asio::awaitable<Status> Election::claim_lead() {
  const zk::Response directory = co_await session().get(paths::kLeader);
  if (!directory.answered()) co_return directory.error("read who leads");
  const zk::Response terms = co_await session().watch_children(paths::kLeader);
  if (!terms.answered()) co_return terms.error("read who leads");
  const std::string own = paths::child(
      paths::kLeader, fmt::format("{}#{:x}", address_, static_cast<std::uint64_t>(session().id())));
  const std::string held = terms.children.empty() ? "" : paths::child(paths::kLeader, terms.children.front());
  const std::string leader =
      terms.children.empty() ? "" : terms.children.front().substr(0, terms.children.front().find('#'));
  if (std::exchange(leader_, leader) != leader && !leader.empty()) {
    log().info("the elected monitor is {}{}", leader, held == own ? ", this one" : "");
  }
  term_ = held == own ? std::optional(own) : std::nullopt;
  if (!stands_ || term_ || !(held.empty() || (succeeding_ && leader == address_))) co_return Status();

  if (directory.missing()) {
    wake();
    co_return co_await session().create_path(paths::kLeader);
  }
  zk::Transaction writes;
  writes.push_back({zk::Write::Kind::set, paths::kLeader, {}, directory.version});
  if (!held.empty()) writes.push_back({zk::Write::Kind::remove, held, {}});
  writes.push_back({zk::Write::Kind::create_ephemeral, own, {}});
  const zk::Response written = co_await session().commit(std::move(writes));
  if (!written.ok() && !written.raced()) co_return written.error("take the lead");
  leader_.clear();
  wake();
  co_return Status();
}

}  // namespace roost::monitor
