#include "judge/judge.h"

#include "judge/quota.h"

namespace roost::monitor {
namespace {

constexpr std::size_t kFewestSilentTogether = 3;
constexpr std::size_t kMostSilentPercent = 15;
// Three such lists must fit in a node.
constexpr std::size_t kMostOnBallot = 5000;

void enter(std::set<std::string>& list, const std::string& instance) {
  if (list.size() < kMostOnBallot) list.insert(instance);
}

std::string symptom_of(const Dossier& server) {
  if (server.probe == Probe::mute) {
    return "; its port does not answer, so it is frozen or its event loop is stuck";
  }
  if (server.probe == Probe::unreachable) return "; its port cannot be reached";
  return server.stuck.empty() ? "" : fmt::format("; it says that {}", server.stuck);
}

}  // namespace

Judge::Review Judge::review(const Standing& standing, TimePoint now) {
  const bool paused = now - std::exchange(reviewed_at_, now) >= rules_.overdue();
  const bool impaired = paused || !standing.impairment.empty();
  if (impaired) attentive_since_ = now;
  update_guards(standing, now);
  roster_.advance(now, impaired || preserving_);

  Review review;
  for (auto& [key, server] : roster_.all()) {
    if (impaired) server.probing_since.reset();
    if (roster_.start_probe(server, now)) review.to_probe.push_back(&server);
    if (server.eviction && server.stability.spell_left() == Duration::zero()) {
      enter(review.ballot.cleared, key);
    }
    const bool unstable = server.expected() && server.stability.unstable(now);
    if (unstable && !impaired && !preserving_) enter(review.ballot.accused, key);
    if (!unstable) server.hold.clear();
    if (standing.elected || rules_.dry_run) order_repairs(server, review.orders, now);
  }
  cast_ballot(review.ballot, now);
  if (acting_since_ && !impaired) order_evictions(review, now);
  return review;
}

void Judge::update_guards(const Standing& standing, TimePoint now) {
  const bool acting = (standing.elected || rules_.dry_run) && standing.impairment.empty();
  acting_since_ = acting ? std::optional(acting_since_.value_or(now)) : std::nullopt;

  std::size_t servers = 0;
  std::size_t silent = 0;
  for (const auto& [key, server] : roster_.all()) {
    if (!server.expected() || !server.listed() || server.eviction ||
        (!server.heard && server.probe != Probe::mute)) {
      continue;
    }
    ++servers;
    if (now - std::max(server.last_word, attentive_since_) >= rules_.overdue()) ++silent;
  }
  const bool was_preserving = std::exchange(
      preserving_, silent >= kFewestSilentTogether && 100 * silent > kMostSilentPercent * servers);
  const std::string tally = fmt::format("self-preservation: {} of {} servers are silent", silent, servers);
  if (was_preserving != preserving_) {
    roster_.tell({preserving_ ? Event::Kind::guard_on : Event::Kind::guard_off, now, {}, tally});
  }

  guards_.clear();
  if (!standing.impairment.empty()) guards_.push_back(standing.impairment);
  if (preserving_) guards_.push_back(tally);
  if (acting_since_ && now - *acting_since_ < rules_.hold_back()) {
    guards_.push_back(fmt::format("holding back for {} after starting or taking over",
                                  format_duration(rules_.hold_back())));
  }
}

bool Judge::doubts(const Dossier* server, TimePoint now) const {
  return server == nullptr || !server->heard || server->stability.silence(now) >= rules_.idle ||
         server->stability.unstable(now);
}

// It says nothing of others' suspects until it has had the time to hear them.
void Judge::cast_ballot(Ballot& ballot, TimePoint now) {
  if (now - attentive_since_ < rules_.idle) return;
  for (const auto& [monitor, other] : ballots_) {
    for (const std::string& instance : other.accused) {
      if (doubts(roster_.find(instance), now)) enter(ballot.doubted, instance);
    }
  }
}

void Judge::order_repairs(const Dossier& server, std::vector<Order>& orders, TimePoint now) const {
  const auto order = [&](Order::Kind kind) {
    orders.push_back({kind, {server.provider, server.interfaces()}});
  };
  if (server.crashed && server.listed() && !server.removed && !rules_.dry_run) order(Order::Kind::remove);
  if (!server.eviction || server.eviction->pretended != rules_.dry_run) return;
  const bool cleared = server.stability.spell_left() == Duration::zero() ||
                       std::any_of(ballots_.begin(), ballots_.end(), [&server](const auto& other) {
                         return other.second.cleared.contains(server.provider.instance);
                       });
  if (cleared || server.leaving || server.found_dead) {
    order(Order::Kind::lift);
  } else if (now >= server.next_examination) {
    order(Order::Kind::examine);
  }
}

// Empty if no live monitor hears it. A dry run asks nobody, since the others do not answer it.
std::string Judge::dissent_on(const Dossier& server, TimePoint now) const {
  if (!doubts(&server, now)) return "this monitor hears it";
  const std::string& instance = server.provider.instance;
  for (const auto& [monitor, other] : ballots_) {
    if (!rules_.dry_run && !other.accused.contains(instance) && !other.doubted.contains(instance)) {
      return fmt::format("the monitor at {} has not agreed", monitor);
    }
  }
  return {};
}

void Judge::order_evictions(Review& review, TimePoint now) {
  std::set<std::string> suspects = review.ballot.accused;
  suspects.insert(review.ballot.doubted.begin(), review.ballot.doubted.end());
  if (suspects.empty()) return;
  Quota quota(roster_);
  for (const std::string& instance : suspects) {
    Dossier* server = roster_.find(instance);
    if (server == nullptr || server->eviction || !server->expected()) continue;
    std::string hold = guards_.empty() ? quota.objection_to(*server) : guards_.front();
    if (hold.empty()) hold = dissent_on(*server, now);
    if (hold.empty()) {
      quota.count_as_evicted(*server);
      review.orders.push_back({Order::Kind::evict, eviction_of(*server, now)});
    } else if (server->stability.unstable(now) && std::exchange(server->hold, hold) != hold) {
      roster_.tell(Event::Kind::held, *server, hold, now);
    }
  }
}

Eviction Judge::eviction_of(const Dossier& server, TimePoint now) const {
  const bool own = server.stability.unstable(now);
  const std::string count = fmt::format("{} idle event{} within {}, each {} without a heartbeat",
                                        rules_.idle_events, rules_.idle_events == 1 ? "" : "s",
                                        format_duration(rules_.window), format_duration(rules_.idle));
  return {
      .provider = server.provider,
      .interfaces = server.interfaces(),
      .reason = (own ? count : "another monitor found it unstable, and none hears it") + symptom_of(server),
      .time = now,
      .idle_events = server.stability.idle_events(),
      .clean_spell = server.stability.next_spell(),
      .by_probe = own && !server.heard,
      .pretended = rules_.dry_run};
}

}  // namespace roost::monitor
