#include "directory/zookeeper_registry.h"

#include <future>

#include "directory/paths.h"
#include "directory/publisher.h"
#include "directory/records.h"
#include "io/loop_group.h"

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

// Writes one rule, as soon as ZooKeeper answers.
class RuleWriter final : public zk::Reconciler {
 public:
  RuleWriter(zk::Session& session, std::string directory, std::string name, std::optional<std::string> data,
             std::function<void(Status)> done)
      : Reconciler(session),
        directory_(std::move(directory)),
        name_(std::move(name)),
        data_(std::move(data)),
        done_(std::move(done)) {}

  void begin() { start({directory_}); }

 private:
  asio::awaitable<Status> reconcile() override {
    Status stored = co_await store_rule(session(), directory_, name_, data_);
    if (!stored && stored.error().cause() == Cause::registry_unreachable) co_return stored;
    stop();
    done_(std::move(stored));
    co_return Status();
  }

  std::string directory_;
  std::string name_;
  std::optional<std::string> data_;
  std::function<void(Status)> done_;
};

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
               order ? std::optional(write_cordon(order->reason, order->length)) : std::nullopt);
}

Status ZooKeeperRegistry::store_weight(const Endpoint& address, std::optional<std::uint32_t> weight) {
  return store(paths::kWeights, address.to_string(),
               weight ? std::optional(write_weight(*weight)) : std::nullopt);
}

Status ZooKeeperRegistry::store_routes(const std::string& interface, const std::vector<Route>& routes) {
  return store(paths::kRoutes, interface,
               routes.empty() ? std::nullopt : std::optional(write_routes(routes)));
}

// A rule that was reported as not written must not appear long after.
Status ZooKeeperRegistry::store(const char* directory, const std::string& name,
                                const std::optional<std::string>& data) {
  if (Status allowed = check_may_block("changing a rule"); !allowed) return allowed;
  const Outcome outcome;
  const auto writer = std::make_shared<RuleWriter>(session_, directory, name, data, outcome.setter());
  session_.loop().post([writer] { writer->begin(); });
  Status stored = outcome.wait(session_);
  session_.loop().post([writer] { writer->stop(); });
  return stored;
}

std::unique_ptr<Registration> ZooKeeperRegistry::publish(Offer offer) {
  return std::make_unique<Entry>(*this, std::move(offer));
}

}  // namespace roost
