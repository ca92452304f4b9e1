#include "routing/roll.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "routing/shares.h"

namespace roost {
namespace {

using Exclusion = Member::Exclusion;

// Servers that started together are then equal at first, however their ages compare.
constexpr double kColdest = 0.1;
// Probes come only with calls. After this long without one, a call finds out for itself.
constexpr Duration kSilenceHolds = std::chrono::seconds(3);

double warmth_of(const Provider& provider, Duration warm_up, TimePoint now) {
  if (!provider.started || now - *provider.started >= warm_up) return 1;
  return std::max(kColdest,
                  std::chrono::duration<double>(now - *provider.started) / std::max(warm_up, Duration(1)));
}

std::string_view state_of(const Member& member) {
  static constexpr std::array<std::string_view, 8> kExclusions{"",
                                                               "without a protocol that this client speaks",
                                                               "excluded by the filter",
                                                               "cordoned",
                                                               "of weight 0",
                                                               "excluded by a route",
                                                               "",
                                                               ""};
  const std::string_view excluded = kExclusions.at(static_cast<std::size_t>(member.exclusion));
  if (!excluded.empty()) return excluded;
  return member.reach->draining ? "draining" : "not answering";
}

std::string tally(const std::map<std::string_view, std::size_t>& states) {
  std::string text;
  for (const auto& [state, count] : states) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, state);
  }
  return text;
}

}  // namespace

void Roll::update(std::shared_ptr<const Listing> listing) {
  const std::vector<Member*> before = std::exchange(members_, {});
  for (Member* member : before) member->provider = nullptr;
  listing_ = std::move(listing);
  for (const Provider& provider : listing_->providers) enlist(provider, nullptr);
  for (const VanishedProvider& vanished : listing_->vanished) enlist(vanished.provider, &vanished);
  for (Member* member : before) {
    if (member->in_flight == 0) release(*member);
  }
}

void Roll::enlist(const Provider& provider, const VanishedProvider* vanished) {
  const std::string name = provider.address.to_string();
  Member& member = by_name_.try_emplace(name, name, avoidance_).first->second;
  if (member.provider != nullptr) return;  // Two nodes spell one address differently.
  member.provider = &provider;
  member.kept_until = vanished != nullptr ? std::optional(vanished->kept_until) : std::nullopt;
  member.evicted = vanished != nullptr && vanished->eviction;
  member.only_instance = vanished != nullptr ? instance_mark(provider.instance) : 0;
  member.departed = member.departed && vanished != nullptr;
  members_.push_back(&member);
  if (provider.instance.empty() || std::exchange(member.instance, provider.instance) == provider.instance) {
    return;
  }
  member.health = Health(avoidance_);
  member.avoidance_mark.reset();
  member.latencies.clear();
  shell_.on_replaced(member);
}

void Roll::release(Member& member) {
  if (member.provider != nullptr) return;
  shell_.on_dismissed(member);
  by_name_.erase(std::string(member.name));
}

std::vector<Member*> Roll::assess(TimePoint now) {
  std::vector<Member*> eligible;
  for (Member* member : members_) {
    member->weight = listing_->rules.weight_of(member->name, *member->provider);
    member->warm_weight = member->weight * warmth_of(*member->provider, routing_.warm_up, now);
    const Reach& reach = *member->reach;
    if (member->only_instance != 0 && (reach.draining || reach.leads_elsewhere(member->only_instance))) {
      member->departed = true;
    }
    member->exclusion = exclusion_of(*member, now);
    if (member->exclusion == Exclusion::none) eligible.push_back(member);
  }
  if (std::all_of(eligible.begin(), eligible.end(), std::mem_fn(&Member::evicted))) return eligible;
  for (Member* member : eligible) {
    if (member->evicted) member->exclusion = Exclusion::departure;
  }
  std::erase_if(eligible, std::mem_fn(&Member::evicted));
  return eligible;
}

Exclusion Roll::exclusion_of(const Member& member, TimePoint now) const {
  const TrafficRules::Bar bar = listing_->rules.bar_to(member.name, *member.provider, now);
  if (bar == TrafficRules::Bar::cordon) return Exclusion::cordon;
  if (member.kept_until) {
    if (member.departed || now >= *member.kept_until) return Exclusion::departure;
    if (member.reach->unreachable && now < member.reach->redial_at + kSilenceHolds) return Exclusion::silence;
  }
  if (!shell_.speaks(*member.provider)) return Exclusion::protocol;
  if (!filter_.matches(member.provider->tags)) return Exclusion::filter;
  if (bar == TrafficRules::Bar::route) return Exclusion::route;
  return bar == TrafficRules::Bar::no_weight ? Exclusion::no_weight : Exclusion::none;
}

std::string Roll::describe() const {
  std::map<std::string_view, std::size_t> listed;
  std::map<std::string_view, std::size_t> vanished;
  for (const Member* member : members_) {
    if (!member->kept_until) {
      ++listed[state_of(*member)];
    } else if (member->reach->down || member->exclusion != Exclusion::departure) {
      ++vanished[state_of(*member)];
    }
  }
  std::string text = listed.empty()
                         ? "none registered"
                         : fmt::format("{} registered: {}", listing_->providers.size(), tally(listed));
  if (!vanished.empty()) text += "; no longer registered: " + tally(vanished);
  if (listing_->unreadable != 0) text += fmt::format("; {} unreadable", listing_->unreadable);
  return text;
}

}  // namespace roost
