#include "directory/service_watch.h"

#include "directory/paths.h"
#include "directory/records.h"
#include "roost/base/text.h"

namespace roost {
namespace {

// A ZooKeeper that is up has answered by then, and its list is better than any snapshot.
constexpr Duration kWaitBeforeSnapshot = std::chrono::milliseconds(250);

}  // namespace

ServiceWatch::ServiceWatch(zk::Session& session, std::string interface, std::shared_ptr<Feed> feed,
                           const LiveRules* rules, SnapshotStore* snapshots)
    : Mirror(session, paths::directory(interface)),
      interface_(std::move(interface)),
      feed_(std::move(feed)),
      rules_(rules),
      snapshots_(snapshots),
      keeper_(session.settings().keep_vanished) {}

void ServiceWatch::begin() {
  on_disconnected();
  EventLoop& loop = session().loop();
  if (snapshots_ != nullptr) {
    snapshot_wait_.start(loop.timers(),
                         loop.now() + std::min(kWaitBeforeSnapshot, session().settings().wait / 2));
  }
  start({directory(), paths::kEvictions});
}

void ServiceWatch::on_disconnected() {
  catching_up_ = true;
  EventLoop& loop = session().loop();
  give_up_.start(loop.timers(), loop.now() + session().settings().wait);
}

void ServiceWatch::start_from_snapshot() {
  const auto snapshot = snapshots_->load(directory());
  if (!snapshot || snapshot->nodes().empty()) return;
  log().warn("{}; starting from a snapshot of {} providers of {}", session().unreachable().message(),
             snapshot->nodes().size(), interface_);
  for (const auto& [name, data] : snapshot->nodes()) {
    const auto until = snapshot->kept_until().find(name);
    if (until == snapshot->kept_until().end()) {
      on_node(name, data);
    } else if (const auto provider = read_provider(name, data)) {
      keeper_.keep({*provider, from_wall_time(until->second)});
    }
  }
  birth_ = snapshot->birth();
  if (snapshot->has_saved_at()) session().rely_on_copy_from(from_wall_time(snapshot->saved_at()));
  whole_ = from_snapshot_ = true;
  publish();
}

void ServiceWatch::on_listed(std::int64_t birth, const std::vector<std::string>& names) {
  reborn_ = std::exchange(birth_, birth) != birth;
  snapshot_wait_.cancel();
  whole_ = false;
  if (!std::exchange(from_snapshot_, false)) return;
  for (const auto& [name, provider] : std::map(nodes_)) {
    if (!std::binary_search(names.begin(), names.end(), name)) on_gone(name);
  }
}

void ServiceWatch::on_node(const std::string& name, const Result<std::string>& data) {
  auto provider = data ? read_provider(name, *data) : data.error();
  const auto known = nodes_.find(name);
  if (!provider && (known == nodes_.end() || known->second.ok())) {
    log().warn("skipping {}: {}", paths::child(directory(), name), provider.error().message());
  }
  // Its age is taken from the wall clock once, so that a step of that clock changes nothing.
  if (provider && known != nodes_.end() && known->second && known->second->instance == provider->instance) {
    provider->started = known->second->started;
  }
  if (provider) keeper_.listed(provider->address);
  nodes_.insert_or_assign(name, std::move(provider));
}

void ServiceWatch::on_gone(const std::string& name) {
  const auto node = nodes_.extract(name);
  if (!node || !node.mapped()) return;
  // It may have been restarted meanwhile, with no way to say so. Then its successor will do.
  if (catching_up_) node.mapped()->instance.clear();
  const TimePoint now = session().loop().now();
  reborn_ ? keeper_.keep({*node.mapped(), now + session().settings().keep_vanished})
          : keeper_.vanished(*node.mapped(), now);
}

// An eviction's record is written with the removal of its nodes, so it is there by now.
asio::awaitable<Status> ServiceWatch::on_current() {
  // Other interfaces' evictions are not worth a read from every client.
  const bool for_calls = rules_ != nullptr;
  if (for_calls && (!evictions_read_ || nodes_.empty() || !keeper_.empty() || !last_resort_.empty())) {
    const zk::Response evicted = co_await session().watch_children(paths::kEvictions);
    if (evicted.outcome == zk::Outcome::disconnected) co_return evicted.error("list the evictions");
    keeper_.forget({evicted.children.begin(), evicted.children.end()});
    const Status read = co_await last_resort_.update(session(), interface_, evicted.children);
    if (!read) co_return read;
    evictions_read_ = true;
  }
  if (for_calls && birth_ == 0) {
    const zk::Response others = co_await session().watch_children(paths::kInterfaces);
    if (others.outcome == zk::Outcome::disconnected) co_return others.error("list the interfaces");
    similar_interface_ = nearest_name(interface_, others.children);
  }
  catching_up_ = false;
  whole_ = true;
  publish();
  co_return Status();
}

void ServiceWatch::on_refused(const Error& error) {
  give_up_.cancel();
  feed_->publish(error);
}

void ServiceWatch::publish() {
  if (!whole_ || (rules_ != nullptr && !rules_->known() && !from_snapshot_)) return;
  Listing listing;
  listing.providers.reserve(nodes_.size());
  for (const auto& [name, provider] : nodes_) {
    if (provider) {
      listing.providers.push_back(*provider);
    } else {
      ++listing.unreadable;
    }
  }
  listing.vanished = keeper_.kept(listing.providers.size(), session().loop().now());
  last_resort_.add_to(listing.vanished);
  if (birth_ == 0) listing.similar_interface = similar_interface_;
  if (rules_ != nullptr) listing.rules = rules_->book().rules_for(interface_);
  give_up_.cancel();
  const std::uint64_t before = feed_->version();
  feed_->publish(std::move(listing));
  if (snapshots_ != nullptr && !from_snapshot_ && feed_->version() != before) save();
}

void ServiceWatch::save() const {
  snapshots_->save(directory(), [latest = feed_->latest(), birth = birth_] {
    const Listing& listing = **latest;
    v1::DirectorySnapshot snapshot;
    snapshot.set_birth(birth);
    auto& nodes = *snapshot.mutable_nodes();
    for (const Provider& provider : listing.providers) {
      nodes[provider.address.to_string()] = write_provider(provider);
    }
    for (const VanishedProvider& kept : listing.vanished) {
      if (kept.eviction) continue;
      nodes[kept.provider.address.to_string()] = write_provider(kept.provider);
      (*snapshot.mutable_kept_until())[kept.provider.address.to_string()] = to_wall_time(kept.kept_until);
    }
    return snapshot;
  });
}

}  // namespace roost
