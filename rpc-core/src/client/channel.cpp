#include "client/channel.h"

#include "roost/discovery/registry.h"

namespace roost {

void Lane::reload() {
  version_ = feed_.version();
  snapshot_ = feed_.latest();
  peers_.clear();
  if (!snapshot_->ok()) return;
  for (std::size_t slot = 0; slot < pool_.settings().connections_per_provider; ++slot) {
    for (const Provider& provider : (*snapshot_)->providers) {
      auto peer = pool_.peer(provider, interface_, slot);
      if (peer) peers_.emplace_back(std::move(peer))->expect_instance(provider.instance);
    }
  }
  balancer_.update(peers_.size(), pool_.loop().random());
}

// A call that is admitted may end at once and return its permit. This loop sees to that, and no recursion.
void Lane::admit() {
  if (std::exchange(admitting_, true)) return;
  while (!waiting_.empty() && in_flight_.try_add(waiting_.front().payload_size())) {
    static_cast<detail::ClientCall&>(waiting_.pop()).on_permit(pool_.loop().now());
  }
  admitting_ = false;
}

Error Lane::why_empty() const {
  if (!snapshot_->ok()) return snapshot_->error();
  const Listing& listing = **snapshot_;
  std::string text = fmt::format("no providers of {} {}", interface_, feed_.source());
  if (!listing.providers.empty()) {
    text += fmt::format("; {} listed without a protocol that this client speaks", listing.providers.size());
  }
  if (listing.unreadable != 0) text += fmt::format("; {} unreadable", listing.unreadable);
  return {Code::unavailable, std::move(text), Execution::did_not_run, Cause::no_providers};
}

Channel::Channel(std::shared_ptr<ClientHub> hub, std::string name, std::shared_ptr<Feed> feed)
    : hub_(std::move(hub)),
      name_(std::move(name)),
      feed_(std::move(feed)),
      subscription_(feed_->subscribe([&hub = *hub_] { hub.on_providers_changed(); })) {
  for (std::size_t index = 0; index < hub_->loops().size(); ++index) {
    lanes_.emplace_back(hub_->pool(index), Method(name_).interface(), *feed_);
  }
  if (name_ != kMonitorInterface) interceptors_ = hub_->settings().interceptors;
}

Channel::Channel(const std::shared_ptr<ClientHub>& hub, std::string name,
                 const std::shared_ptr<Remote>& remote)
    : Channel(hub, std::move(name),
              Feed::fixed({}, invalid_argument("the remote is null, or belongs to another runtime"))) {
  auto end = std::dynamic_pointer_cast<const detail::RemoteEnd>(remote);
  for (std::size_t index = 0; end && index < hub->loops().size(); ++index) {
    if (&hub->loops()[index] == end->loop()) remote_loop_ = &hub->loops()[index];
  }
  if (remote_loop_ != nullptr) remote_ = std::move(end);
}

}  // namespace roost
