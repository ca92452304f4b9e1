#include "directory/live_rules.h"

#include "directory/paths.h"
#include "directory/records.h"
#include "directory/writes.h"

namespace roost {
namespace {

Result<std::string> address_key(const std::string& name) {
  const auto address = Endpoint::parse(name);
  if (!address) return invalid_argument("its name is not an ip:port address");
  return address->to_string();
}

Result<std::string> interface_key(const std::string& name) {
  const Status valid = check_interface_name(name);
  return valid ? Result(name) : valid.error();
}

// `read` gives no rule for one that has been lifted.
template <class Rule>
RuleWatch::Apply applier(std::map<std::string, Rule>& rules,
                         Result<std::string> (*key_of)(const std::string&),
                         Result<std::optional<Rule>> (*read)(std::string_view)) {
  return [&rules, key_of, read](const std::string& name, const std::string* data) -> Status {
    const auto key = key_of(name);
    const auto rule = data != nullptr ? read(*data) : Result<std::optional<Rule>>();
    if (!key || !rule) return key ? rule.error() : key.error();
    rules.erase(*key);
    if (*rule) rules.emplace(*key, **rule);
    return {};
  };
}

}  // namespace

LiveRules::LiveRules(zk::Session& session, SnapshotStore* snapshots, const std::function<void()>& on_update) {
  const auto watch = [&](const char* directory, RuleWatch::Apply apply) {
    watches_
        .emplace_back(std::make_shared<RuleWatch>(session, directory, snapshots, std::move(apply), on_update))
        ->begin();
  };
  watch(paths::kCordons, applier(book_.cordons, address_key, read_cordon));
  watch(paths::kWeights, applier(book_.weights, address_key, read_weight));
  watch(paths::kRoutes, applier(book_.routes, interface_key, read_routes));
}

bool LiveRules::known() const {
  return std::all_of(watches_.begin(), watches_.end(), std::mem_fn(&RuleWatch::known));
}

bool LiveRules::has_lost_routes(const std::string& interface) const {
  return !watches_.empty() && watches_.back()->is_lost(interface);
}

void LiveRules::stop() {
  for (const auto& watch : std::exchange(watches_, {})) watch->stop();
}

asio::awaitable<Status> store_rule(zk::Session& session, std::string directory, std::string name,
                                   std::optional<std::string> data) {
  const std::string path = paths::child(directory, name);
  const std::string stored = data.value_or(write_lifted_rule());
  for (;;) {
    if (!data) {
      const zk::Response found = co_await session.get(path);
      if (found.ok() && found.data == stored) co_return Status();
    }
    const zk::Write change{data ? zk::Write::Kind::set : zk::Write::Kind::remove, path, stored};
    const auto written = co_await change_or_create(session, std::nullopt, change);
    if (!written) co_return written.error();
    if (written->ok()) co_return Status();
    if (!written->raced()) co_return written->error("write " + path);
  }
}

asio::awaitable<Status> read_draft(zk::Session& session, const LiveRules* rules, std::string interface,
                                   std::shared_ptr<RoutesDraft> draft) {
  const auto node = co_await FencedNode::read(session, paths::kRoutes, interface);
  if (!node) co_return node.error();
  draft->node = *node;
  if (const auto stored = read_routes(node->data())) {
    draft->routes = stored->value_or(std::vector<Route>());
  } else if (rules != nullptr && (node->exists() || rules->has_lost_routes(interface))) {
    draft->routes = rules->book().rules_for(interface).routes;
  }
  co_return Status();
}

asio::awaitable<Status> store_draft(zk::Session& session, std::shared_ptr<const RoutesDraft> draft) {
  const FencedNode& node = draft->node;
  if (!node.directory_exists()) {
    const Status created = co_await session.create_path(paths::kRoutes);
    if (!created) co_return created;
  }
  std::optional<std::string> data;
  if (!draft->routes.empty()) {
    data = write_routes(draft->routes);
  } else if (!node.exists() || node.data() == write_lifted_rule()) {
    data = write_lifted_rule();
  }
  zk::Transaction writes;
  node.add_change(writes, std::move(data));
  const zk::Response written = co_await session.commit(std::move(writes));
  if (written.raced()) co_return aborted("others keep changing the routes");
  co_return written.ok() ? Status() : written.error("write " + node.path());
}

}  // namespace roost
