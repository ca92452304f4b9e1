#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/client_hub.h"
#include "client/lane.h"

namespace roost {

// The way to an interface's providers, shared by the copies of a client. Any thread may destroy it.
class Channel {
 public:
  // `name` is an interface, or "<interface>/<method>" for an untyped method, whose name the channel then
  // keeps alive. The routing's filter must be valid.
  static std::shared_ptr<Channel> open(std::shared_ptr<ClientHub> hub, std::string name,
                                       std::shared_ptr<Feed> feed, Routing routing);
  // Calls only the client at the other end of one of this runtime's connections.
  static std::shared_ptr<Channel> open(const std::shared_ptr<ClientHub>& hub, std::string name,
                                       const std::shared_ptr<Remote>& remote);

  Channel(std::shared_ptr<ClientHub> hub, std::string name, std::shared_ptr<Feed> feed, Routing routing);

  const std::string& name() const { return name_; }
  const detail::RemoteEnd* remote() const { return remote_.get(); }
  EventLoop& loop_for_this_thread() const {
    return remote_loop_ != nullptr ? *remote_loop_ : hub_->loops().for_this_thread();
  }
  const std::vector<std::shared_ptr<ClientInterceptor>>& interceptors() const { return interceptors_; }
  ClientHub& hub() const { return *hub_; }
  const std::string& source() const { return feed_->source(); }

  // For that loop's thread.
  Lane& lane(const EventLoop& loop) {
    std::unique_ptr<Lane>& lane = lanes_[loop.index()];
    if (!lane) {
      lane = std::make_unique<Lane>(hub_->pool(loop.index()), Method(name_).interface(), *feed_, routing_,
                                    hub_->zone());
    }
    return *lane;
  }

 private:
  std::shared_ptr<ClientHub> hub_;
  std::string name_;
  std::shared_ptr<Feed> feed_;
  Routing routing_;
  std::vector<std::shared_ptr<ClientInterceptor>> interceptors_;
  std::shared_ptr<const detail::RemoteEnd> remote_;
  EventLoop* remote_loop_ = nullptr;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Subscription subscription_;
};

}  // namespace roost
