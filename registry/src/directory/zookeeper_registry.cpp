#include "directory/zookeeper_registry.h"

#include <future>

#include "directory/paths.h"
#include "directory/publisher.h"
#include "directory/service_watch.h"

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

ZooKeeperRegistry::~ZooKeeperRegistry() {
  session_.loop().run_and_wait([this] {
    for (const auto& reconciler : std::exchange(reconcilers_, {})) reconciler->stop();
  });
}

std::shared_ptr<Feed> ZooKeeperRegistry::watch(const std::string& interface) {
  const std::scoped_lock lock(mutex_);
  auto& feed = feeds_[interface];
  if (feed) return feed;
  feed = std::make_shared<Feed>("in " + session_.location().to_string());
  session_.loop().post([this, interface, feed] {
    const auto watch = std::make_shared<ServiceWatch>(session_, paths::directory(interface), feed);
    reconcilers_.insert(watch);
    watch->begin();
  });
  return feed;
}

std::unique_ptr<Registration> ZooKeeperRegistry::publish(Offer offer) {
  return std::make_unique<Entry>(*this, std::move(offer));
}

}  // namespace roost
