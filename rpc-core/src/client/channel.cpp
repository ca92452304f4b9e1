#include "client/channel.h"

namespace roost {

void Lane::reload() {
  version_ = feed_.version();
  snapshot_ = feed_.latest();
  peers_.clear();
  if (!snapshot_->ok()) return;
  for (std::size_t slot = 0; slot < pool_.settings().connections_per_provider; ++slot) {
    for (const Provider& provider : (*snapshot_)->providers) {
      if (std::count(provider.protocols.begin(), provider.protocols.end(), kNativeProtocol) == 0) continue;
      peers_.push_back(pool_.peer(provider.address, slot));
      peers_.back()->expect_instance(provider.instance);
    }
  }
  balancer_.update(peers_.size(), pool_.loop().random());
}

Error Lane::why_empty() const {
  if (!snapshot_->ok()) return snapshot_->error();
  const Listing& listing = **snapshot_;
  std::string text = fmt::format("no providers of {} {}", interface_, feed_.source());
  if (!listing.providers.empty()) {
    text += fmt::format("; {} listed without the {} protocol", listing.providers.size(), kNativeProtocol);
  }
  if (listing.unreadable != 0) text += fmt::format("; {} unreadable", listing.unreadable);
  return {Code::unavailable, std::move(text), Execution::did_not_run, Cause::no_providers};
}

Channel::Channel(std::shared_ptr<ClientHub> hub, std::string interface, std::shared_ptr<Feed> feed)
    : hub_(std::move(hub)),
      interface_(std::move(interface)),
      feed_(std::move(feed)),
      subscription_(feed_->subscribe([&hub = *hub_] { hub.on_providers_changed(); })) {
  for (std::size_t index = 0; index < hub_->loops().size(); ++index) {
    lanes_.emplace_back(hub_->pool(index), interface_, *feed_);
  }
}

}  // namespace roost
