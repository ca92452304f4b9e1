#include "roost/discovery/feed.h"

namespace roost {

std::shared_ptr<Feed> Feed::fixed(std::string source, Result<Listing> listing) {
  auto feed = std::make_shared<Feed>(std::move(source));
  feed->publish(std::move(listing));
  return feed;
}

void Feed::publish(Result<Listing> listing) {
  const std::scoped_lock lock(mutex_);
  if (latest_ && latest_->ok()) {
    const Listing& last = **latest_;
    if (listing ? *listing == last : !last.providers.empty() || !last.vanished.empty()) return;
  }
  latest_ = std::make_shared<const Result<Listing>>(std::move(listing));
  version_.fetch_add(1, std::memory_order_release);
  published_.notify_all();
  for (const auto& on_change : subscribers_) on_change();
}

Snapshot Feed::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

Snapshot Feed::await(Duration timeout) const {
  std::unique_lock lock(mutex_);
  published_.wait_for(lock, timeout, [this] { return latest_ != nullptr; });
  return latest_;
}

Subscription Feed::subscribe(std::function<void()> on_change) {
  const std::scoped_lock lock(mutex_);
  const auto entry = subscribers_.insert(subscribers_.end(), std::move(on_change));
  return {&*entry, [self = shared_from_this(), entry](void* /*unused*/) {
            const std::scoped_lock unsubscribing(self->mutex_);
            self->subscribers_.erase(entry);
          }};
}

}  // namespace roost
