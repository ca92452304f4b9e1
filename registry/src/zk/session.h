#pragma once

#include <functional>
#include <map>
#include <memory>

#include "io/task_group.h"
#include "policy/backoff.h"
#include "roost/zk/zookeeper_settings.h"
#include "zk/handle.h"
#include "zk/location.h"
#include "zk/watch_budget.h"

namespace roost::zk {

// A ZooKeeper session that replaces itself when it is lost. It has a loop of its own, since opening and
// closing a handle block, and registration must go on while the RPC loops are stuck. All but the
// constructor, the destructor, `loop` and the settings are for that loop's thread.
class Session {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // A `fresh` session has none of the earlier watches or ephemeral nodes.
    virtual void on_connected(bool fresh) = 0;
    virtual void on_disconnected() {}
    // A watch on `path` has fired, and is used up.
    virtual void on_change(const std::string& path) = 0;
  };

  // Connects in the background.
  Session(Location location, ZooKeeperSettings settings, const Log& log);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Lets running tasks finish, for a bounded time, and ends the session.
  ~Session();

  EventLoop& loop() { return loop_; }
  const Location& location() const { return location_; }
  const ZooKeeperSettings& settings() const { return settings_; }

  TaskGroup& tasks() { return tasks_; }
  bool connected() const { return connected_; }
  // For any thread: since when what it has read may be out of date. Empty while it is connected.
  std::optional<TimePoint> out_of_touch_since() const {
    const TimePoint since = out_of_touch_since_;
    return since != TimePoint::max() ? std::optional(since) : std::nullopt;
  }
  // For when something older than this session stands in for ZooKeeper.
  void rely_on_copy_from(TimePoint time) {
    if (!connected_) out_of_touch_since_ = std::min<TimePoint>(out_of_touch_since_, time);
  }
  // For any thread: what ZooKeeper has granted, or until then what was asked for.
  Duration timeout() const { return timeout_; }
  // The session that ephemeral nodes created now would belong to.
  std::int64_t id() const { return id_; }
  // For when the session is not connected.
  Error unreachable() const;

  // Tells `listener`, while it lives, of connections and of watches that fire on `path` or a child of it.
  void listen(const std::string& path, const std::shared_ptr<Listener>& listener);

  // Paths are below the chroot. Only `exists` leaves a watch on a missing node.
  asio::awaitable<Response> get(const std::string& path, Watch watch = Watch::no);
  asio::awaitable<Response> exists(const std::string& path, Watch watch);
  asio::awaitable<Response> commit(Transaction writes);
  asio::awaitable<Response> commit(Write::Kind kind, const std::string& path) {
    return commit({{kind, path, {}}});
  }
  // Pipelined, with a watch on each as far as the session has room for them.
  asio::awaitable<std::vector<Response>> get_and_watch_all(std::vector<std::string> paths);
  // Watches even a missing node, which has no children.
  asio::awaitable<Response> watch_children(std::string path);
  // Creates `path` and its parents, the chroot included, as far as they are missing.
  asio::awaitable<Status> create_path(std::string path);

 private:
  void open();
  void await_connection(TimePoint until);
  bool has_new_address() const;
  void on_state(Handle::State state);
  void on_connected();
  void on_watch(const std::string& absolute_path);
  void on_timer();
  void on_disconnected(std::string trouble);
  void drop_handle(std::string trouble);
  void notify(const std::string* path, const std::function<void(Listener&)>& tell);

  // Paths are absolute.
  asio::awaitable<Response> send(Request request);
  asio::awaitable<Response> explained(Response refusal, Transaction writes);
  asio::awaitable<std::vector<Response>> send_all(std::vector<Request> requests);

  const Location location_;
  const ZooKeeperSettings settings_;
  const Access access_ = *Access::parse(settings_.credentials, settings_.writers);
  EventLoop loop_;
  TaskGroup tasks_{loop_};
  std::vector<Endpoint> addresses_;  // As last resolved. They outlast an outage of DNS.
  std::unique_ptr<Handle> handle_;
  Duration patience_{};  // For a new handle's first connection.
  TimePoint give_up_at_;
  WatchBudget watches_;
  bool connected_ = false;
  std::int64_t id_ = 0;
  std::string trouble_ = "it has not answered";
  std::atomic<Duration> timeout_ = settings_.session_timeout;
  std::atomic<TimePoint> out_of_touch_since_ = Clock::now();
  Backoff backoff_{settings_.retry_first, settings_.retry_longest};
  Timer timer_{[this] { on_timer(); }};
  std::multimap<std::string, std::weak_ptr<Listener>> listeners_;
};

}  // namespace roost::zk
