#pragma once

#include "client/connection_pool.h"
#include "policy/in_flight_limit.h"
#include "policy/retry.h"
#include "roost/discovery/feed.h"
#include "routing/router.h"

namespace roost {

// One loop's view of a channel's providers, so that choosing one takes no lock. Any thread may destroy it.
class alignas(64) Lane final : private RoutingShell {
 public:
  // The references and the views must outlive it.
  Lane(ConnectionPool& pool, std::string_view interface, const Feed& feed, const Routing& routing,
       std::string_view zone);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  void refresh() {
    if (version_ != feed_.version() && !pool_.stopped()) reload();
  }
  // False until the registry has answered, or has been given up on, and a call has asked.
  bool known() const { return snapshot_ != nullptr; }
  Error why_empty() const;

  ConnectionPool& pool() const { return pool_; }
  Router& router() { return router_; }
  RetryBudget& retry_budget() { return retry_budget_; }
  // Null without metrics. The method's name must outlive the lane.
  Meter* meter_of(Method method) {
    for (const auto& [path, meter] : meters_) {
      if (path == method.path().data()) return meter;
    }
    return add_meter(method);
  }

  // The next of the member's connections. The member must be listed.
  Peer& peer_of(Member& member) {
    return member.peers.size() == 1 && slots_ == 1 ? *member.peers.front() : next_peer_of(member);
  }
  void start_afresh();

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

 private:
  bool speaks(const Provider& provider) const override { return pool_.speaks(provider); }
  TimePoint probe(Member& member, TimePoint now) override;
  void on_replaced(Member& member) override;
  void on_dismissed(Member& member) override;
  void on_avoided(Member& member, std::string_view why, Duration spell) override;

  [[gnu::cold]] Meter* add_meter(Method method);
  [[gnu::cold]] void reload();
  void admit();
  Peer& next_peer_of(Member& member);

  ConnectionPool& pool_;
  std::string_view interface_;
  const Feed& feed_;
  std::size_t slots_;
  std::uint64_t version_ = 0;
  Snapshot snapshot_;
  std::vector<std::pair<const char*, Meter*>> meters_;
  Router router_;
  RetryBudget retry_budget_;
  InFlightLimit in_flight_;
  detail::CallQueue waiting_;
  bool admitting_ = false;
};

}  // namespace roost
