#include "directory/rule_watch.h"

namespace roost {

void RuleWatch::begin() {
  if (const auto snapshot = snapshots_ != nullptr ? snapshots_->load(directory()) : std::nullopt) {
    birth_ = snapshot->birth();
    for (const auto& [name, data] : snapshot->nodes()) on_node(name, data);
    for (const std::string& name : snapshot->orphans()) keep_orphan(name);
  }
  start({directory()});
}

void RuleWatch::on_listed(std::int64_t birth, const std::vector<std::string>& names) {
  const bool reborn = std::exchange(birth_, birth) != birth;
  for (const auto& [name, data] : std::map(in_force_)) {
    if (std::binary_search(names.begin(), names.end(), name)) continue;
    if (!reborn) {
      on_gone(name);
    } else {
      keep_orphan(name);
    }
  }
}

void RuleWatch::keep_orphan(const std::string& name) {
  if (!orphans_.insert(name).second) return;
  log().warn("ZooKeeper has lost {}/{}; it stays in force here until it is set or lifted again", directory(),
             name);
}

void RuleWatch::on_node(const std::string& name, const Result<std::string>& data) {
  orphans_.erase(name);
  const auto known = in_force_.find(name);
  if (data && known != in_force_.end() && known->second == *data) return;
  if (const Status applied = data ? apply_(name, &*data) : data.error(); !applied) {
    return log().error("cannot read the rule {}/{}{}: {}", directory(), name,
                       known != in_force_.end() ? ", so its last good form stays" : "",
                       applied.error().message());
  }
  in_force_[name] = *data;
}

void RuleWatch::on_gone(const std::string& name) {
  if (!orphans_.contains(name) && in_force_.erase(name) != 0) static_cast<void>(apply_(name, nullptr));
}

asio::awaitable<Status> RuleWatch::on_current() {
  known_ = true;
  on_update_();
  if (snapshots_ == nullptr) co_return Status();
  v1::DirectorySnapshot snapshot;
  snapshot.set_birth(birth_);
  snapshot.mutable_nodes()->insert(in_force_.begin(), in_force_.end());
  snapshot.mutable_orphans()->Add(orphans_.begin(), orphans_.end());
  snapshots_->save(directory(), [snapshot] { return snapshot; });
  co_return Status();
}

// Calls must not wait for rules that will not come.
void RuleWatch::on_refused(const Error& /*error*/) {
  known_ = true;
  on_update_();
}

}  // namespace roost
