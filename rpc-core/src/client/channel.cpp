#include "client/channel.h"

#include "roost/discovery/registry.h"

namespace roost {

Channel::Channel(std::shared_ptr<ClientHub> hub, std::string name, std::shared_ptr<Feed> feed,
                 Routing routing)
    : hub_(std::move(hub)),
      name_(std::move(name)),
      feed_(std::move(feed)),
      routing_(std::move(routing)),
      lanes_(hub_->loops().size()) {
  // What the application has chosen for its own calls is not meant for Roost's.
  if (name_ == kMonitorInterface) {
    routing_ = {};
  } else {
    interceptors_ = hub_->settings().interceptors;
  }
}

// A lane that is in use takes a new list at once, so that it lets go of the providers that have left.
std::shared_ptr<Channel> Channel::open(std::shared_ptr<ClientHub> hub, std::string name,
                                       std::shared_ptr<Feed> feed, Routing routing) {
  auto channel =
      std::make_shared<Channel>(std::move(hub), std::move(name), std::move(feed), std::move(routing));
  channel->subscription_ =
      channel->feed_->subscribe([&shared = *channel->hub_, weak = std::weak_ptr(channel)] {
        for (std::size_t index = 0; index < shared.loops().size(); ++index) {
          shared.loops()[index].post([&pool = shared.pool(index), weak, index] {
            if (const auto open = weak.lock(); open && open->lanes_[index]) open->lanes_[index]->refresh();
            pool.on_providers_changed();
          });
        }
      });
  return channel;
}

std::shared_ptr<Channel> Channel::open(const std::shared_ptr<ClientHub>& hub, std::string name,
                                       const std::shared_ptr<Remote>& remote) {
  auto channel =
      open(hub, std::move(name),
           Feed::fixed({}, invalid_argument("the remote is null, or belongs to another runtime")), {});
  auto end = std::dynamic_pointer_cast<const detail::RemoteEnd>(remote);
  for (std::size_t index = 0; end && index < hub->loops().size(); ++index) {
    if (&hub->loops()[index] == end->loop()) channel->remote_loop_ = &hub->loops()[index];
  }
  if (channel->remote_loop_ != nullptr) channel->remote_ = std::move(end);
  return channel;
}

}  // namespace roost
