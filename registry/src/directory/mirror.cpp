#include "directory/mirror.h"

#include "directory/paths.h"

namespace roost {

void Mirror::on_connected(bool fresh) {
  if (fresh) {
    listed_ = false;
    stale_ = names_;
  }
  wake();
}

void Mirror::on_change(const std::string& path) {
  if (path == directory_) {
    listed_ = false;
  } else if (path.starts_with(directory_ + "/")) {
    stale_.insert(path.substr(directory_.size() + 1));
  }
  wake();
}

asio::awaitable<Status> Mirror::reconcile() {
  Status status;
  if (!listed_) status = co_await list();
  if (status) status = co_await read_stale();
  if (status) status = co_await on_current();
  co_return status;
}

asio::awaitable<Status> Mirror::list() {
  listed_ = true;  // First, so that a watch which fires meanwhile undoes it.
  zk::Response response = co_await session().watch_children(directory_);
  if (!response.answered()) {
    listed_ = false;
    const Error error = response.error("list " + directory_);
    if (response.outcome != zk::Outcome::disconnected) on_refused(error);
    co_return error;
  }
  std::vector<std::string>& present = response.children;
  std::sort(present.begin(), present.end());
  on_listed(response.birth, present);
  std::erase_if(names_, [&](const std::string& name) {
    if (std::binary_search(present.begin(), present.end(), name)) return false;
    on_gone(name);
    return true;
  });
  for (const std::string& name : present) {
    if (names_.insert(name).second) stale_.insert(name);
  }
  co_return Status();
}

asio::awaitable<Status> Mirror::read_stale() {
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (const std::string& name : std::exchange(stale_, {})) {
    if (names_.contains(name)) paths.push_back(paths::child(directory_, names.emplace_back(name)));
  }
  std::vector<zk::Response> responses = co_await session().get_and_watch_all(paths);
  Status outcome;
  for (std::size_t index = 0; index < names.size(); ++index) {
    zk::Response& node = responses[index];
    if (node.outcome == zk::Outcome::disconnected) {
      stale_.insert(names[index]);
      outcome = node.error("read " + paths[index]);
    } else if (node.missing()) {
      // Only a listing says that it has gone, since only that tells a removal from the loss of everything.
      stale_.insert(names[index]);
      listed_ = false;
      wake();
    } else {
      if (!node.watched) unwatched_.insert(names[index]);
      on_node(names[index], node.ok() ? Result<std::string>(std::move(node.data)) : node.error("read it"));
    }
  }
  EventLoop& loop = session().loop();
  if (!unwatched_.empty() && !poll_.pending()) {
    poll_.start(loop.timers(), loop.now() + session().settings().session_timeout);
  }
  co_return outcome;
}

}  // namespace roost
