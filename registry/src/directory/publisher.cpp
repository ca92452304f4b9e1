#include "directory/publisher.h"

#include "directory/paths.h"
#include "directory/records.h"

namespace roost {

Publisher::Publisher(zk::Session& session, Offer offer)
    : Reconciler(session),
      offer_(std::move(offer)),
      name_(offer_.begin()->second.address.to_string()),
      instance_(offer_.begin()->second.instance) {}

void Publisher::begin(std::function<void(Status)> settled) {
  waiter_ = std::move(settled);
  std::vector<std::string> watched{paths::eviction(instance_), paths::presence(instance_), paths::kBallots};
  for (const auto& [interface, provider] : offer_) {
    watched.push_back(paths::child(paths::directory(interface), name_));
  }
  start(watched);
}

void Publisher::leave(std::function<void(Status)> done) {
  leaving_ = true;
  waiter_ = std::move(done);
  wake();
}

asio::awaitable<Status> Publisher::reconcile() {
  const bool leaving = leaving_;
  another_pass_needed_ = false;
  auto pass = leaving ? go() : stay();
  const Status status = co_await std::move(pass);
  if (leaving != leaving_) co_return status;  // The waiter now waits for the next pass.
  if (leaving && status) stop();
  const bool settled = status ? !another_pass_needed_ : status.error().code() == Code::permission_denied;
  if (waiter_ && settled) std::exchange(waiter_, nullptr)(status);
  co_return status;
}

asio::awaitable<Status> Publisher::stay() {
  const Status shown = co_await show_presence();
  if (!shown) co_return shown;
  const Result<Standing> standing = co_await read_standing();
  if (!standing) co_return standing.error();
  // The monitor removes the nodes itself, but they may have been put back while no monitor ran.
  if (*standing == Standing::evicted) co_return co_await release_all();
  for (const auto& entry : offer_) {
    const Status claimed = co_await claim(entry.first, *standing);
    if (!claimed) co_return claimed;
  }
  co_return Status();
}

asio::awaitable<Result<Publisher::Standing>> Publisher::read_standing() {
  const std::string path = paths::eviction(instance_);
  const zk::Response found = co_await session().exists(path, zk::Watch::yes);
  if (!found.answered()) co_return found.error("read " + path);
  if (found.missing()) {
    if (std::exchange(evicted_, false)) log().info("{} has been re-admitted", name_);
    co_return Standing::clear;
  }
  if (!std::exchange(evicted_, true)) {
    const zk::Response stored = co_await session().get(path);
    const auto record = read_eviction(stored.data);
    log().warn("{} has been evicted: {}", name_, record ? record->reason() : "the reason could not be read");
  }
  // A monitor that only watches casts no ballot, and would never let it back.
  const zk::Response monitors = co_await session().watch_children(paths::kBallots);
  if (!monitors.answered()) co_return monitors.error("list the monitors");
  co_return monitors.children.empty() ? Standing::evicted_but_no_monitor : Standing::evicted;
}

// One left by an earlier session of ours goes when that session does, and the watch then brings us back.
asio::awaitable<Status> Publisher::show_presence() {
  const std::string path = paths::presence(instance_);
  const zk::Response found = co_await session().exists(path, zk::Watch::yes);
  if (!found.missing()) co_return found.ok() ? Status() : found.error("read " + path);
  const Status parents = co_await session().create_path(paths::kInstances);
  if (!parents) co_return parents;
  const zk::Response created = co_await session().commit(zk::Write::Kind::create_ephemeral, path);
  co_return created.ok() ? Status() : created.error("create " + path);
}

asio::awaitable<Status> Publisher::go() {
  const Status released = co_await release_all();
  if (!released) co_return released;
  const std::string path = paths::presence(instance_);
  const zk::Response removed = co_await session().commit(zk::Write::Kind::remove, path);
  co_return removed.answered() ? Status() : removed.error("remove " + path);
}

// A node of our session that names no instance is ours with its data overwritten.
bool Publisher::is_ours(const FencedNode& node) const {
  return node.exists() &&
         (node.instance().empty() ? node.owner() == session().id() : node.instance() == instance_);
}

// Takes one step towards owning the node, and asks for another pass if that is not the end of it.
asio::awaitable<Status> Publisher::claim(std::string interface, Standing standing) {
  const std::string directory = paths::directory(interface);
  const auto node = co_await FencedNode::read(session(), directory, name_, zk::Watch::yes);
  if (!node) co_return node.error();

  if (node->exists() && node->instance() == instance_ && node->owner() == session().id()) {
    held_.insert(interface);
    if (listed_.insert(interface).second) log().info("registered {}", node->path());
    co_return Status();
  }
  const bool was_listed = listed_.erase(interface) != 0;
  // Taking it back would have two live processes on one address alternate for ever.
  if (node->exists() && !is_ours(*node) && held_.contains(interface)) {
    if (was_listed) log().warn("another server has taken over {}; waiting for it to go", node->path());
    co_return Status();
  }

  zk::Transaction writes;
  if (standing == Standing::clear) {
    // These two fail if an eviction has landed since the standing was read.
    writes.push_back({zk::Write::Kind::create, paths::eviction(instance_), {}});
    writes.push_back({zk::Write::Kind::remove, paths::eviction(instance_), {}});
  }
  node->add_registration(writes, write_provider(offer_.at(interface)));
  const zk::Response written = co_await session().commit(std::move(writes));
  if (written.ok()) held_.insert(interface);
  // After an outage all providers take over at once, and each that succeeds fails the rest: so back off.
  if (written.outcome == zk::Outcome::bad_version) co_return aborted("another provider registered first");
  if (!written.ok() && !written.raced()) co_return written.error("create " + node->path());
  if (written.missing()) {
    Status created = co_await session().create_path(directory);
    if (created) created = co_await session().create_path(paths::kEvictions);
    if (!created) co_return created;
  }
  another_pass_needed_ = true;  // To try again, or to put a watch on the new node.
  wake();
  co_return Status();
}

asio::awaitable<Status> Publisher::release_all() {
  for (auto entry = offer_.begin(); entry != offer_.end();) {
    const auto node = co_await FencedNode::read(session(), paths::directory(entry->first), name_);
    if (!node) co_return node.error();
    if (is_ours(*node)) {
      zk::Transaction writes;
      node->add_removal(writes);
      const zk::Response removed = co_await session().commit(std::move(writes));
      if (removed.raced()) continue;
      if (!removed.ok()) co_return removed.error("remove " + node->path());
    }
    listed_.erase(entry->first);
    ++entry;
  }
  co_return Status();
}

}  // namespace roost
