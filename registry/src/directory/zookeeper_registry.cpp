#include "directory/zookeeper_registry.h"

#include <future>

#include "base/text.h"
#include "directory/evictions.h"
#include "directory/paths.h"
#include "directory/publisher.h"
#include "directory/records.h"
#include "io/loop_group.h"
#include "roost/metrics/metric_sheet.h"

namespace roost {
namespace {

// The outcome of something on the session's loop, for a thread that waits a bounded time for it.
class Outcome {
 public:
  std::function<void(Status)> setter() const {
    return [promise = promise_](Status status) { promise->set_value(std::move(status)); };
  }

  Status wait(const zk::Session& session, Duration longest = kLongestWait) const {
    longest = std::min(longest, session.settings().wait);
    if (future_.wait_for(longest) == std::future_status::ready) return future_.get();
    return Error(Code::unavailable,
                 fmt::format("registry unreachable: {} did not answer within {}",
                             session.location().to_string(), format_duration(longest)),
                 Execution::did_not_run, Cause::registry_unreachable);
  }

 private:
  std::shared_ptr<std::promise<Status>> promise_ = std::make_shared<std::promise<Status>>();
  std::shared_future<Status> future_ = promise_->get_future();
};

// Does one thing, as soon as ZooKeeper answers.
class Errand final : public zk::Reconciler {
 public:
  using Work = std::function<asio::awaitable<Status>()>;

  // Waits for a bounded time. Work that has not begun by then never does, so a rule that was reported as not
  // written cannot appear long after. Work that has begun may outlive the call.
  static Status run(zk::Session& session, std::string_view what, Work work) {
    if (Status allowed = check_may_block(what); !allowed) return allowed;
    const Outcome outcome;
    const auto errand = std::make_shared<Errand>(session, std::move(work), outcome.setter());
    session.loop().post([errand] { errand->start({paths::kInterfaces}); });
    Status done = outcome.wait(session);
    session.loop().post([errand] { errand->stop(); });
    return done;
  }

  Errand(zk::Session& session, Work work, std::function<void(Status)> done)
      : Reconciler(session), work_(std::move(work)), done_(std::move(done)) {}

 private:
  asio::awaitable<Status> reconcile() override {
    Status outcome = co_await work_();
    if (!outcome && outcome.error().cause() == Cause::registry_unreachable) co_return outcome;
    stop();
    done_(std::move(outcome));
    co_return Status();
  }

  Work work_;
  std::function<void(Status)> done_;
};

asio::awaitable<Status> list_interfaces(zk::Session& session,
                                        std::shared_ptr<std::vector<std::string>> names) {
  zk::Response listed = co_await session.watch_children(paths::kInterfaces);
  if (!listed.answered()) co_return listed.error("list the interfaces");
  *names = std::move(listed.children);
  std::erase_if(*names, [](const std::string& name) { return !check_interface_name(name); });
  std::sort(names->begin(), names->end());
  co_return Status();
}

asio::awaitable<Status> find_session(zk::Session& session, std::string instance,
                                     std::shared_ptr<bool> found) {
  const Result<bool> held = co_await holds_session(session, std::move(instance));
  if (held) *found = *held;
  co_return held ? Status() : held.error();
}

}  // namespace

// The publisher is owned by the registry, and only ever touched or released on the session's loop.
class ZooKeeperRegistry::Entry final : public Registration {
 public:
  Entry(ZooKeeperRegistry& registry, Offer offer) : registry_(registry) {
    auto publisher = std::make_shared<Publisher>(registry.session_, std::move(offer));
    publisher_ = publisher;
    registry.session_.loop().post([&registry, publisher = std::move(publisher), settled = listed_.setter()] {
      registry.reconcilers_.insert(publisher);
      publisher->begin(settled);
    });
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() override { leave(); }

  Status wait_until_listed() override { return listed_.wait(registry_.session_); }

  Status withdraw(Duration longest_wait) override {
    leave();
    return withdrawn_.wait(registry_.session_, longest_wait);
  }

 private:
  void leave() {
    if (std::exchange(leaving_, true)) return;
    registry_.session_.loop().post([&registry = registry_, weak = publisher_, done = withdrawn_.setter()] {
      weak.lock()->leave([&registry, weak, done](Status status) {
        registry.reconcilers_.erase(weak.lock());
        done(std::move(status));
      });
    });
  }

  ZooKeeperRegistry& registry_;
  std::weak_ptr<Publisher> publisher_;
  Outcome listed_;
  Outcome withdrawn_;
  bool leaving_ = false;
};

ZooKeeperRegistry::ZooKeeperRegistry(const zk::Location& location, const ZooKeeperSettings& settings,
                                     const Log& log)
    : snapshots_(settings.state_directory.empty()
                     ? nullptr
                     : std::make_unique<SnapshotStore>(settings.state_directory, location, log)),
      session_(location, settings, log) {}

ZooKeeperRegistry::~ZooKeeperRegistry() {
  session_.loop().run_and_wait([this] {
    for (const auto& reconciler : std::exchange(reconcilers_, {})) reconciler->stop();
    services_.clear();
    if (rules_) rules_->stop();
  });
}

std::shared_ptr<Feed> ZooKeeperRegistry::watch(const std::string& interface) {
  const std::scoped_lock lock(mutex_);
  auto& feed = feeds_[interface];
  if (feed) return feed;
  feed = std::make_shared<Feed>("in " + session_.location().to_string());
  session_.loop().post([this, interface, feed] { begin_watch(interface, feed); });
  return feed;
}

// Heartbeats go to every monitor that is listed now, whatever was listed before or has been ruled.
void ZooKeeperRegistry::begin_watch(const std::string& interface, const std::shared_ptr<Feed>& feed) {
  const bool for_calls = interface != kMonitorInterface;
  if (for_calls && !rules_) {
    rules_.emplace(session_, snapshots_.get(), [this] {
      for (const auto& service : services_) service->on_rules_changed();
    });
  }
  const auto watch = std::make_shared<ServiceWatch>(session_, interface, feed, for_calls ? &*rules_ : nullptr,
                                                    for_calls ? snapshots_.get() : nullptr);
  reconcilers_.insert(services_.emplace_back(watch));
  watch->begin();
}

Status ZooKeeperRegistry::store_cordon(const Endpoint& address, const std::optional<CordonOrder>& order) {
  return store(paths::kCordons, address.to_string(),
               order ? std::optional(write_cordon(order->from(Clock::now()))) : std::nullopt);
}

Status ZooKeeperRegistry::store_weight(const Endpoint& address, std::optional<std::uint32_t> weight) {
  return store(paths::kWeights, address.to_string(),
               weight ? std::optional(write_weight(*weight)) : std::nullopt);
}

Status ZooKeeperRegistry::store_routes(const std::string& interface, const RouteEdit& edit) {
  constexpr int kMostRaces = 100;
  for (int races = 0;; ++races) {
    const auto draft = std::make_shared<RoutesDraft>();
    Status status = Errand::run(session_, "changing a rule", [this, interface, draft] {
      return read_draft(session_, rules_ ? &*rules_ : nullptr, interface, draft);
    });
    if (status) status = edit(draft->routes);
    if (!status) return status;
    status = Errand::run(session_, "changing a rule", [this, draft] { return store_draft(session_, draft); });
    if (status || status.error().code() != Code::aborted || races == kMostRaces) return status;
  }
}

Status ZooKeeperRegistry::store(const char* directory, const std::string& name,
                                const std::optional<std::string>& data) {
  return Errand::run(session_, "changing a rule",
                     [this, directory, name, data] { return store_rule(session_, directory, name, data); });
}

Result<std::vector<std::string>> ZooKeeperRegistry::interfaces() {
  const auto names = std::make_shared<std::vector<std::string>>();
  const Status listed = Errand::run(session_, "listing the interfaces",
                                    [this, names] { return list_interfaces(session_, names); });
  if (!listed) return listed.error();
  return *names;
}

Result<bool> ZooKeeperRegistry::has_session(const std::string& instance) {
  if (!is_word(instance, "-_")) return invalid_argument(fmt::format("'{}' is not an instance id", instance));
  const auto found = std::make_shared<bool>();
  const Status asked = Errand::run(session_, "asking for a session", [this, instance, found] {
    return find_session(session_, instance, found);
  });
  if (!asked) return asked.error();
  return *found;
}

void ZooKeeperRegistry::write_metrics(MetricSheet& sheet) {
  using Seconds = std::chrono::duration<double>;
  const std::optional<TimePoint> since = session_.out_of_touch_since();
  sheet.gauge("roost_registry_connected", "Whether ZooKeeper answers.", !since);
  sheet.gauge("roost_registry_snapshot_age_seconds", "How long the cached lists have gone without ZooKeeper.",
              since ? Seconds(Clock::now() - *since).count() : 0);
  sheet.gauge("roost_registry_session_timeout_seconds", "As ZooKeeper has granted it.",
              Seconds(session_.timeout()).count());
  const std::scoped_lock lock(mutex_);
  for (const auto& [interface, feed] : feeds_) {
    const Snapshot latest = feed->latest();
    if (!latest || !latest->ok()) continue;
    sheet.gauge("roost_registry_providers", "Listed providers of the interfaces that this process calls.",
                (*latest)->providers.size(), {{"interface", interface}});
  }
}

std::unique_ptr<Registration> ZooKeeperRegistry::publish(Offer offer) {
  return std::make_unique<Entry>(*this, std::move(offer));
}

}  // namespace roost
