#include "routing/router.h"

#include <algorithm>

#include "policy/hash_ring.h"
#include "policy/round_robin.h"
#include "policy/weighted_random.h"

namespace roost {
namespace {

using BalancerKind = Routing::Balancer;

constexpr Duration kReviewEvery = std::chrono::milliseconds(200);
constexpr std::size_t kMostDraws = 16;
constexpr std::size_t kDialsPerReview = 32;

bool was_tried(const Member& member, std::span<const Attempt> tried) {
  return std::any_of(tried.begin(), tried.end(),
                     [&member](const Attempt& attempt) { return attempt.address == member.name; });
}

bool is_left(const Member& member, std::span<const Attempt> tried) {
  return !member.departed && (tried.empty() || !was_tried(member, tried));
}

}  // namespace

// Callers in all zones must agree on where a key goes.
Router::Router(const Routing& routing, const Avoidance& avoidance, std::string_view zone, Random& random,
               RoutingShell& shell)
    : routing_(routing),
      avoidance_(avoidance),
      zone_(routing.prefer_zone && routing.balancer != BalancerKind::consistent_hash && !routing.selector
                ? zone
                : ""),
      random_(random),
      shell_(shell),
      roll_(routing, avoidance, shell) {}

void Router::update(std::shared_ptr<const Listing> listing) {
  callable_.clear();
  roll_.update(std::move(listing));
  next_review_ = TimePoint::min();
}

void Router::review(TimePoint now) {
  next_review_ = now + kReviewEvery;
  regroup(now);
  redial_some(now);
  if (now < next_judging_ || avoidance_.after_faults == 0) return;
  next_judging_ = now + kReviewEvery;
  for (Member* member : callable_) review_health(*member, now);
  if (avoidance_.slower_by != 0) review_latencies(now);
}

void Router::regroup(TimePoint now) {
  std::vector<Share> shares = divide_traffic(roll_.assess(now), roll_.listing().rules.routes, zone_);
  groups_.resize(shares.size());
  callable_.clear();
  for (std::size_t index = 0; index < shares.size(); ++index) {
    Group& group = groups_[index];
    group.share = std::move(shares[index]);
    std::vector<Balancer::Candidate> candidates;
    for (Member* member : group.share.members) {
      candidates.push_back({member->identity, member->weight, member->warm_weight / member->weight});
      callable_.push_back(member);
    }
    if (!group.balancer) group.balancer = make_balancer();
    group.balancer->update(candidates);
  }
  avoided_ = static_cast<std::size_t>(std::count_if(
      callable_.begin(), callable_.end(), [](const Member* member) { return member->health.avoided(); }));
}

std::unique_ptr<Balancer> Router::make_balancer() const {
  if (routing_.balancer == BalancerKind::round_robin) return std::make_unique<RoundRobin>(random_);
  if (routing_.balancer == BalancerKind::consistent_hash) return std::make_unique<HashRing>();
  return std::make_unique<WeightedRandom>();
}

// Whatever its share, which is none if it was the last of its zone.
void Router::redial_some(TimePoint now) {
  dials_left_ = kDialsPerReview;
  const std::vector<Member*>& all = roll_.members();
  const std::size_t first = all.empty() ? 0 : random_.below(all.size());
  for (std::size_t step = 0; step < all.size(); ++step) {
    Member& member = *all[(first + step) % all.size()];
    const bool wanted =
        member.exclusion == Member::Exclusion::none || member.exclusion == Member::Exclusion::silence;
    if (wanted && member.reach->down) dial(member, now);
  }
}

void Router::dial(Member& member, TimePoint now) {
  if (dials_left_ == 0 || now < member.reach->redial_at) return;
  --dials_left_;
  shell_.probe(member, now);
}

void Router::review_health(Member& member, TimePoint now) {
  if (member.health.avoided()) {
    if (now < member.health.avoided_until() || !answers_probe(member, now)) return;
    member.health.start_easing(now);
    member.avoidance_mark.reset();
    member.latencies.clear();
    --avoided_;
  }
  // A frozen server fails no call until its deadline. So one that has gone quiet is asked for a sign of life.
  const bool awaited = member.sent_since_sign_of_life != 0 && (member.in_flight != 0 || member.reach->ready);
  member.quiet_reviews = awaited ? member.quiet_reviews + 1 : 0;
  if (member.quiet_reviews < 2 || callable_.size() < 2) return member.probed_at.reset();
  if (answers_probe(member, now)) {
    member.sent_since_sign_of_life = member.quiet_reviews = 0;
  } else if (member.quiet_reviews > 2) {
    avoid(member, "it has stopped answering", now);
  }
}

// False when it first asks, and until a sign of life has come since.
bool Router::answers_probe(Member& member, TimePoint now) {
  const TimePoint heard = shell_.probe(member, now);
  const bool answered = member.probed_at && heard >= *member.probed_at;
  member.probed_at = answered ? std::nullopt : std::optional(member.probed_at.value_or(now));
  return answered;
}

void Router::review_latencies(TimePoint now) {
  std::vector<Latencies*> all(callable_.size());
  std::transform(callable_.begin(), callable_.end(), all.begin(),
                 [](Member* member) { return &member->latencies; });
  const std::vector<unsigned> strikes = Latencies::judge(all, avoidance_.slower_by, now);
  for (std::size_t index = 0; index < callable_.size(); ++index) {
    // A good one is forgiven a single pause.
    if (strikes[index] > (callable_[index]->health.good() ? 1U : 0U)) {
      avoid(*callable_[index], "it is far slower than its peers", now);
    }
  }
}

void Router::avoid(Member& member, std::string_view why, TimePoint now) {
  if (avoidance_.after_faults == 0 || member.health.avoided() || 2 * (avoided_ + 1) > callable_.size()) {
    return;
  }
  ++avoided_;
  member.health.avoid(now);
  member.latencies.clear();
  member.probed_at.reset();
  member.sent_since_sign_of_life = member.quiet_reviews = 0;
  shell_.on_avoided(member, why, member.health.avoided_until() - now);
}

void Router::failed(Member& member, const Error& error, TimePoint began, TimePoint now) {
  // Without two marks to compare, this is the only sign that the address has been reused.
  if (member.kept_until && (member.only_instance == 0 || member.reach->instance == 0) &&
      error.code() == Code::unimplemented) {
    member.departed = true;
  }
  if (is_fault(error)) {
    if (now >= next_review_) review(now);
    if (member.health.faulted(began, now) && member.provider != nullptr) avoid(member, error.message(), now);
  } else if (error.execution() != Execution::did_not_run && error.code() != Code::cancelled) {
    return succeeded(member, {}, began, now);  // It has answered.
  }
  ended(member);
}

Member* Router::pick(const Request& request, TimePoint now) {
  if (now >= next_review_) review(now);
  if (groups_.empty()) return nullptr;
  Member* chosen = routing_.selector ? select(request, now) : balance(request, now);
  if (chosen == nullptr) chosen = least_bad(request);
  if (chosen == nullptr) return nullptr;
  ++chosen->in_flight;
  ++chosen->sent_since_sign_of_life;
  return chosen;
}

Member* Router::balance(const Request& request, TimePoint now) {
  if (callable_.size() == 1) return admits(*callable_.front(), request, now) ? callable_.front() : nullptr;
  const bool keyed = routing_.balancer == BalancerKind::consistent_hash && !request.key.empty();
  const std::uint64_t key = keyed ? stable_hash(request.key) : random_();
  auto first = groups_.begin();
  for (double left = as_fraction(key); left >= first->share.part && first + 1 != groups_.end(); ++first) {
    left -= first->share.part;
  }
  Member* chosen = pick_in(*first, key, request, now);
  for (auto other = groups_.begin(); chosen == nullptr && other != groups_.end(); ++other) {
    if (other != first) chosen = pick_in(*other, key, request, now);
  }
  return chosen;
}

Member* Router::pick_in(Group& group, std::uint64_t key, const Request& request, TimePoint now) {
  const std::vector<Member*>& members = group.share.members;
  // When draws keep finding members that will not do, the rest are gone through in order.
  for (std::size_t turn = 0; turn < kMostDraws + members.size(); ++turn) {
    const std::size_t index =
        turn < kMostDraws ? group.balancer->draw(key, turn, random_) : (key + turn) % members.size();
    if (!admits(*members[index], request, now)) continue;
    return routing_.balancer == BalancerKind::best_of_two ? &less_loaded(members, index, request, now)
                                                          : members[index];
  }
  return nullptr;
}

// An idle first choice always stands, so that at low load the shares follow the weights.
Member& Router::less_loaded(const std::vector<Member*>& members, std::size_t first, const Request& request,
                            TimePoint now) {
  Member& drawn = *members[first];
  if (drawn.load(now) == 0 || members.size() == 1) return drawn;
  const auto cost = [now](const Member& member) {
    return static_cast<double>(member.load(now) + 1) / member.warm_weight;
  };
  for (std::size_t turn = 0; turn < kMostDraws; ++turn) {
    const std::size_t index = random_.below(members.size() - 1);
    Member& rival = *members[index < first ? index : index + 1];
    if (rival.health.good() && admits(rival, request, now)) return cost(rival) < cost(drawn) ? rival : drawn;
  }
  return drawn;
}

Member* Router::select(const Request& request, TimePoint now) {
  std::vector<Member*> members;
  std::vector<const Provider*> providers;
  for (Member* member : callable_) {
    // One that is being eased back is always offered, or the list would change from call to call.
    if (!connected_or_new(*member, request, now) || member->health.avoided()) continue;
    members.push_back(member);
    providers.push_back(member->provider);
  }
  if (members.empty()) return nullptr;
  const std::size_t index = routing_.selector(providers, request.key);
  if (index >= members.size()) {
    throw std::out_of_range(fmt::format("it chose index {} of {} providers", index, members.size()));
  }
  return members[index];
}

// No call waits to learn whether one that has failed, or has vanished, is there.
bool Router::connected_or_new(Member& member, const Request& request, TimePoint now) {
  if (!is_left(member, request.tried)) return false;
  if (!member.reach->down && (!member.kept_until || member.reach->ready)) return true;
  dial(member, now);
  return false;
}

bool Router::admits(Member& member, const Request& request, TimePoint now) {
  return connected_or_new(member, request, now) && member.health.admits(now, random_);
}

Member* Router::least_bad(const Request& request) const {
  const auto badness = [](const Member& member) {
    const Reach& reach = *member.reach;
    return std::tuple(reach.down, reach.down ? reach.redial_at : TimePoint(), member.health.avoided(),
                      member.in_flight);
  };
  Member* best = nullptr;
  for (Member* member : callable_) {
    if (is_left(*member, request.tried) && (best == nullptr || badness(*member) < badness(*best))) {
      best = member;
    }
  }
  return best;
}

bool Router::has_other(std::span<const Attempt> tried) const {
  const auto& all = roll_.members();
  return std::any_of(all.begin(), all.end(), [tried](const Member* member) {
    return member->exclusion == Member::Exclusion::none && is_left(*member, tried);
  });
}

bool Router::deserted() const {
  const auto& all = roll_.members();
  return std::all_of(all.begin(), all.end(), [](const Member* member) {
    return member->exclusion != Member::Exclusion::none || member->reach->draining ||
           (member->kept_until &&
            (member->reach->down || member->reach->leads_elsewhere(member->only_instance)));
  });
}

}  // namespace roost
