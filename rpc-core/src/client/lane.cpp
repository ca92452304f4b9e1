#include "client/lane.h"

#include "policy/turn.h"

namespace roost {

Lane::Lane(ConnectionPool& pool, std::string_view interface, const Feed& feed, const Routing& routing,
           std::string_view zone)
    : pool_(pool),
      interface_(interface),
      feed_(feed),
      slots_(pool.settings().connections_per_provider),
      router_(routing, pool.settings().avoidance, zone, pool.loop().random(), *this),
      retry_budget_(pool.settings().retry_budget_percent, pool.settings().max_calls_in_flight),
      in_flight_(pool.settings().max_calls_in_flight, pool.settings().max_bytes_in_flight) {}

Meter* Lane::add_meter(Method method) {
  ClientMeters* all = pool_.meters();
  return meters_
      .emplace_back(method.path().data(),
                    all != nullptr ? &all->meter(method, pool_.loop().index()) : nullptr)
      .second;
}

void Lane::reload() {
  version_ = feed_.version();
  snapshot_ = feed_.latest();
  router_.update(snapshot_->ok() ? std::shared_ptr<const Listing>(snapshot_, &**snapshot_)
                                 : std::make_shared<Listing>());
}

// A call that is admitted may end at once and return its permit. This loop sees to that, and no recursion.
void Lane::admit() {
  if (std::exchange(admitting_, true)) return;
  while (!waiting_.empty() && in_flight_.has_room()) {
    const TimePoint now = pool_.loop().now();
    auto& oldest = static_cast<detail::ClientCall&>(waiting_.front());
    // Oneway calls keep their order.
    const bool passed = is_overtaken(oldest.started(), oldest.deadline, now) &&
                        waiting_.back().shape != detail::Shape::oneway;
    auto& next = passed ? static_cast<detail::ClientCall&>(waiting_.back()) : oldest;
    if (!in_flight_.try_add(next.payload_size())) break;
    next.unlink();
    next.on_permit(now);
  }
  admitting_ = false;
}

Error Lane::why_empty() const {
  if (!snapshot_->ok()) return snapshot_->error();
  const std::string& similar = (*snapshot_)->similar_interface;
  const std::string suggestion = similar.empty() ? "" : fmt::format("; did you mean {}?", similar);
  return {Code::unavailable,
          fmt::format("no providers of {} {}: {}", interface_, feed_.source(),
                      router_.roll().describe() + suggestion),
          Execution::did_not_run, Cause::no_providers};
}

// A provider counts as down while the connection that was used last is.
Peer& Lane::next_peer_of(Member& member) {
  if (member.peers.empty() || !member.reach->down) member.next_peer = (member.next_peer + 1) % slots_;
  while (member.peers.size() <= member.next_peer) {
    member.peers.push_back(pool_.peer(*member.provider, interface_, member.peers.size()));
    member.peers.back()->expect_instance(member.instance);
  }
  Peer& peer = *member.peers[member.next_peer];
  member.reach = &peer.reach();
  return peer;
}

TimePoint Lane::probe(Member& member, TimePoint now) {
  if (pool_.stopped()) return TimePoint::min();
  return (member.peers.empty() ? next_peer_of(member) : *member.peers[member.next_peer]).probe(now);
}

// The new process may speak other protocols, so its connections are chosen anew.
void Lane::on_replaced(Member& member) {
  for (const auto& peer : std::exchange(member.peers, {})) peer->expect_instance(member.instance);
  member.reach = &Member::kNeverDialled;
}

void Lane::on_dismissed(Member& member) {
  for (auto& peer : member.peers) pool_.let_go(std::move(peer));
}

void Lane::on_avoided(Member& member, std::string_view why, Duration spell) {
  if (ClientMeters* meters = pool_.meters()) {
    member.avoidance_mark = meters->mark_avoided(interface_, member.name);
  }
  pool_.loop().log().warn("avoiding {} for {} as a provider of {}: {}", member.name, format_duration(spell),
                          interface_, why);
}

void Lane::start_afresh() {
  for (const Member* member : router_.roll().members()) {
    for (const auto& peer : member->peers) peer->start_afresh();
  }
}

}  // namespace roost
