#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/client_hub.h"
#include "policy/round_robin.h"
#include "roost/discovery/feed.h"

namespace roost {

// One loop's view of a channel's providers, so that choosing one takes no lock.
class alignas(64) Lane {
 public:
  Lane(ConnectionPool& pool, const std::string& interface, const Feed& feed)
      : pool_(pool), interface_(interface), feed_(feed) {}

  void refresh() {
    if (version_ != feed_.version() && !pool_.stopped()) reload();
  }

  ConnectionPool& pool() const { return pool_; }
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

  ConnectionPool& pool_;
  const std::string& interface_;
  const Feed& feed_;
  std::uint64_t version_ = 0;
  Snapshot snapshot_;
  std::vector<std::shared_ptr<Peer>> peers_;
  RoundRobin balancer_;
};

// The way to an interface's providers, shared by the copies of a client. Any thread may destroy it.
class Channel {
 public:
  Channel(std::shared_ptr<ClientHub> hub, std::string interface, std::shared_ptr<Feed> feed);

  ClientHub& hub() const { return *hub_; }
  const std::string& source() const { return feed_->source(); }

  // For that loop's thread.
  Lane& lane(const EventLoop& loop) {
    Lane& lane = lanes_[loop.index()];
    lane.refresh();
    return lane;
  }

 private:
  std::shared_ptr<ClientHub> hub_;
  std::string interface_;
  std::shared_ptr<Feed> feed_;
  std::vector<Lane> lanes_;
  Subscription subscription_;
};

}  // namespace roost
