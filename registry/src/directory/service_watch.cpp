#include "directory/service_watch.h"

#include "directory/paths.h"
#include "directory/records.h"

namespace roost {

void ServiceWatch::begin() {
  on_disconnected();
  start({directory_});
}

void ServiceWatch::on_disconnected() {
  EventLoop& loop = session().loop();
  give_up_.start(loop.timers(), loop.now() + session().settings().wait);
}

void ServiceWatch::on_connected(bool fresh) {
  if (fresh) watched_.clear();
  wake();
}

void ServiceWatch::on_change(const std::string& path) {
  watched_.erase(path);
  wake();
}

asio::awaitable<Status> ServiceWatch::reconcile() {
  const zk::Response listed = co_await session().watch_children(directory_);
  if (!listed.answered()) {
    const Error error = listed.error("list " + directory_);
    if (listed.outcome != zk::Outcome::disconnected) {
      give_up_.cancel();
      feed_->publish(error);
    }
    co_return error;
  }

  std::set<std::string> present;
  for (const std::string& name : listed.children) present.insert(paths::child(directory_, name));
  std::erase_if(nodes_, [&present](const auto& node) { return !present.contains(node.first); });
  std::erase_if(watched_, [&present](const std::string& path) { return !present.contains(path); });
  std::vector<std::string> stale;
  std::set_difference(present.begin(), present.end(), watched_.begin(), watched_.end(),
                      std::back_inserter(stale));

  Status read = co_await read_nodes(std::move(stale));
  if (read) publish();
  co_return read;
}

asio::awaitable<Status> ServiceWatch::read_nodes(std::vector<std::string> paths) {
  watched_.insert(paths.begin(), paths.end());  // First, so that a watch which fires meanwhile undoes it.
  const std::vector<zk::Response> responses = co_await session().get_and_watch_all(paths);

  Status outcome;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const std::string& path = paths[index];
    const zk::Response& node = responses[index];
    if (!node.ok()) watched_.erase(path);
    if (node.missing()) {
      nodes_.erase(path);
    } else if (node.outcome == zk::Outcome::disconnected) {
      outcome = node.error("read " + path);
    } else {
      auto provider = node.ok() ? read_provider(path.substr(directory_.size() + 1), node.data)
                                : Result<Provider>(node.error("read it"));
      const auto known = nodes_.find(path);
      if (!provider && (known == nodes_.end() || known->second.ok())) {
        log().warn("skipping {}: {}", path, provider.error().message());
      }
      nodes_.insert_or_assign(path, std::move(provider));
    }
  }
  co_return outcome;
}

void ServiceWatch::publish() {
  Listing listing;
  for (const auto& [path, provider] : nodes_) {
    if (provider) {
      listing.providers.push_back(*provider);
    } else {
      ++listing.unreadable;
    }
  }
  give_up_.cancel();
  feed_->publish(std::move(listing));
}

}  // namespace roost
