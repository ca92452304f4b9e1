#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/client_hub.h"
#include "policy/in_flight_limit.h"
#include "policy/round_robin.h"
#include "roost/discovery/feed.h"

namespace roost {

// One loop's view of a channel's providers, so that choosing one takes no lock.
class alignas(64) Lane {
 public:
  Lane(ConnectionPool& pool, std::string_view interface, const Feed& feed)
      : pool_(pool),
        interface_(interface),
        feed_(feed),
        in_flight_(pool.settings().max_calls_in_flight, pool.settings().max_bytes_in_flight) {}

  void refresh() {
    if (version_ != feed_.version() && !pool_.stopped()) reload();
  }

  ConnectionPool& pool() const { return pool_; }

  // False if the call has been queued instead. It is then told when it has its permit.
  bool take_permit(detail::ClientCall& call) {
    if (waiting_.empty() && in_flight_.try_add(call.payload_size())) return true;
    waiting_.push(call);
    return false;
  }
  void return_permit(const detail::ClientCall& call) { in_flight_.remove(call.payload_size()); }
  void admit_waiting() {
    if (!waiting_.empty()) admit();
  }

  // False until the registry has answered, or has been given up on.
  bool known() const { return snapshot_ != nullptr; }
  Error why_empty() const;
  void start_afresh() {
    for (const auto& peer : peers_) peer->start_afresh();
  }

  // The next healthy provider that is `eligible`; with none, the one that can be dialled soonest.
  Peer* pick(auto eligible, TimePoint now) {
    Peer* fallback = nullptr;
    for (std::size_t turn = 0; turn < peers_.size(); ++turn) {
      Peer& peer = *peers_[balancer_.pick()];
      if (!eligible(peer)) continue;
      if (peer.healthy()) return &peer;
      peer.probe(now);
      if (fallback == nullptr || peer.redial_at() < fallback->redial_at()) fallback = &peer;
    }
    return fallback;
  }

 private:
  void reload();
  void admit();

  ConnectionPool& pool_;
  std::string_view interface_;
  const Feed& feed_;
  std::uint64_t version_ = 0;
  Snapshot snapshot_;
  std::vector<std::shared_ptr<Peer>> peers_;
  RoundRobin balancer_;
  InFlightLimit in_flight_;
  detail::CallQueue waiting_;
  bool admitting_ = false;
};

// The way to an interface's providers, shared by the copies of a client. Any thread may destroy it.
class Channel {
 public:
  // `name` is an interface, or "<interface>/<method>" for an untyped method, whose name the channel then
  // keeps alive.
  Channel(std::shared_ptr<ClientHub> hub, std::string name, std::shared_ptr<Feed> feed);
  // Calls only the client at the other end of one of this runtime's connections.
  Channel(const std::shared_ptr<ClientHub>& hub, std::string name, const std::shared_ptr<Remote>& remote);

  const std::string& name() const { return name_; }
  const detail::RemoteEnd* remote() const { return remote_.get(); }
  EventLoop& loop_for_this_thread() const {
    return remote_loop_ != nullptr ? *remote_loop_ : hub_->loops().for_this_thread();
  }
  const std::vector<std::shared_ptr<ClientInterceptor>>& interceptors() const { return interceptors_; }

  ClientHub& hub() const { return *hub_; }
  const std::string& source() const { return feed_->source(); }

  // For that loop's thread.
  Lane& lane(const EventLoop& loop) { return lanes_[loop.index()]; }

 private:
  std::shared_ptr<ClientHub> hub_;
  std::string name_;
  std::shared_ptr<Feed> feed_;
  std::vector<std::shared_ptr<ClientInterceptor>> interceptors_;
  std::shared_ptr<const detail::RemoteEnd> remote_;
  EventLoop* remote_loop_ = nullptr;
  std::vector<Lane> lanes_;
  Subscription subscription_;
};

}  // namespace roost
