#include <google/protobuf/util/time_util.h>

#include <set>

#include "fleet.h"
#include "output.h"

namespace roost::cli {
namespace {

using v1::Event;
using v1::ServerStatus;

struct Evidence {
  std::string address;
  Fleet fleet;
  const Provider* listed = nullptr;
  const VanishedProvider* evicted = nullptr;
  std::vector<std::string> interfaces{};
  bool monitored = false;
  std::optional<ServerStatus> status{};  // Of the latest process there.
  std::vector<Event> history{};

  // The latest that is of one of those kinds, and was no dry run's.
  const Event* latest(std::initializer_list<Event::Kind> kinds) const {
    const auto found = std::find_if(history.begin(), history.end(), [kinds](const Event& event) {
      return !event.dry_run() && std::count(kinds.begin(), kinds.end(), event.kind()) != 0;
    });
    return found != history.end() ? &*found : nullptr;
  }

  std::string instance() const {
    if (listed != nullptr || evicted != nullptr) {
      return (listed != nullptr ? *listed : evicted->provider).instance;
    }
    const Event* last =
        latest({Event::JOIN, Event::DRAIN, Event::SESSION_LOSS, Event::CRASH, Event::EVICTION});
    return last != nullptr ? last->instance() : "";
  }
};

struct Verdict {
  std::string state;
  std::optional<WallTime> since{};
  std::string by{};
  std::string evidence{};
  std::string returns{};
  std::optional<WallTime> returns_at{};
  std::vector<WallTime> idle_events{};
};

WallTime time_of(const google::protobuf::Timestamp& time) {
  return WallTime(std::chrono::milliseconds(google::protobuf::util::TimeUtil::TimestampToMilliseconds(time)));
}

Evidence gather(Runtime& runtime, const std::string& address) {
  Evidence evidence{address, Fleet::read(runtime)};
  for (const auto& [interface, listing] : evidence.fleet.listings()) {
    bool provides = false;
    for (const Provider& provider : listing.providers) {
      if (provider.address.to_string() != address) continue;
      evidence.listed = &provider;
      provides = true;
    }
    for (const VanishedProvider& gone : listing.vanished) {
      if (!gone.eviction || gone.provider.address.to_string() != address) continue;
      evidence.evicted = &gone;
      provides = true;
    }
    if (provides) evidence.interfaces.push_back(interface);
  }

  v1::Query query;
  query.set_address(address);
  const auto monitor = runtime.client<v1::MonitorClient>().blocking();
  const auto history = from_monitor(monitor.GetHistory(query));
  if (!history) return evidence;
  evidence.monitored = true;
  evidence.history.assign(history->events().begin(), history->events().end());
  const v1::StatusReply status = from_monitor(monitor.GetStatus(query)).value_or(v1::StatusReply());
  for (const ServerStatus& server : status.servers()) {
    if (server.instance() == evidence.instance()) evidence.status = server;
  }
  return evidence;
}

Verdict after_event(std::string state, const Event& event, std::string returns) {
  return {std::move(state), time_of(event.time()), {}, event.evidence(), std::move(returns)};
}

Verdict of_cordon(const Cordon& cordon) {
  return {"CORDONED",
          cordon.since ? std::optional(on_the_wall(*cordon.since)) : std::nullopt,
          cordon.by,
          cordon.reason.empty() ? "no reason was given" : cordon.reason,
          cordon.until == TimePoint::max() ? "when it is uncordoned"
                                           : fmt::format("at {}", for_people(on_the_wall(cordon.until))),
          cordon.until == TimePoint::max() ? std::nullopt : std::optional(on_the_wall(cordon.until))};
}

Verdict of_eviction(const Evidence& evidence) {
  const EvictionNote& note = *evidence.evicted->eviction;
  Verdict verdict{"EVICTED", on_the_wall(note.time), fmt::format("monitor {}", note.monitor), note.reason,
                  "after a spell of clean heartbeats"};
  if (!evidence.status) return verdict;
  const ServerStatus& status = *evidence.status;
  if (status.has_spell_left()) {
    const std::chrono::milliseconds left(
        google::protobuf::util::TimeUtil::DurationToMilliseconds(status.spell_left()));
    verdict.returns = fmt::format("after {} more of clean heartbeats", format_duration(left));
  }
  for (const auto& time : status.idle_events()) verdict.idle_events.push_back(time_of(time));
  return verdict;
}

Verdict of_listed(const Evidence& evidence) {
  const ServerStatus::State state = evidence.status ? evidence.status->state() : ServerStatus::SERVING;
  if (state == ServerStatus::STUCK || state == ServerStatus::SILENT || state == ServerStatus::UNHEARD) {
    Verdict verdict{ServerStatus::State_Name(state), {}, {}, evidence.status->detail()};
    for (const auto& time : evidence.status->idle_events()) verdict.idle_events.push_back(time_of(time));
    return verdict;
  }
  const Event* last = evidence.latest({Event::JOIN, Event::RETURN, Event::UNCORDON});
  if (last == nullptr || (last->kind() != Event::UNCORDON && last->instance() != evidence.instance())) {
    return {"SERVING",
            evidence.listed->started ? std::optional(on_the_wall(*evidence.listed->started)) : std::nullopt};
  }
  Verdict verdict = after_event("SERVING", *last, {});
  if (last->kind() == Event::RETURN) verdict.by = fmt::format("monitor {}", last->monitor());
  return verdict;
}

// An operator's cordon outlasts all else, so it comes first.
Verdict judge(const Evidence& evidence) {
  if (const Cordon* cordon = evidence.fleet.rules().cordon_of(evidence.address, Clock::now())) {
    return of_cordon(*cordon);
  }
  if (evidence.listed != nullptr) return of_listed(evidence);
  if (evidence.evicted != nullptr) return of_eviction(evidence);
  const Event* last =
      evidence.latest({Event::JOIN, Event::DRAIN, Event::SESSION_LOSS, Event::CRASH, Event::EVICTION});
  const Event::Kind kind = last != nullptr ? last->kind() : Event::KIND_UNKNOWN;
  if (kind == Event::DRAIN) return after_event("DRAINED", *last, "when it is started again");
  if (kind == Event::CRASH) return after_event("CRASHED", *last, "when it is started again");
  if (kind == Event::SESSION_LOSS) {
    return after_event("UNLISTED", *last, "when it has a ZooKeeper session again");
  }
  return {"UNLISTED", {}, {}, "it is not registered, and no monitor has told why"};
}

// A route whose providers are all barred leaves its part to the rest.
bool routes_take_all(const Listing& listing) {
  std::set<const Route*> taking;
  for (const Provider& provider : listing.providers) {
    if (is_callable(provider, listing)) taking.insert(route_of(provider, listing.rules.routes));
  }
  double percent = 0;
  for (const Route* route : taking) percent += route != nullptr ? route->percent : 0;
  return percent >= 100;
}

std::vector<std::string> notes_on(const Evidence& evidence, const Verdict& verdict, Registry& registry) {
  std::vector<std::string> notes;
  if (verdict.state == "CORDONED" && evidence.listed == nullptr) {
    notes.emplace_back(evidence.evicted != nullptr ? "it is also evicted" : "it is also not registered");
  }
  if (const auto held = registry.has_session(evidence.instance())) {
    notes.emplace_back(*held ? "its ZooKeeper session is alive" : "it has no ZooKeeper session");
  }
  for (const std::string& interface : evidence.interfaces) {
    const Listing& listing = evidence.fleet.listings().at(interface);
    const auto evicted =
        std::count_if(listing.vanished.begin(), listing.vanished.end(),
                      [](const VanishedProvider& gone) { return gone.eviction.has_value(); });
    notes.push_back(fmt::format("{} of {} providers of {} are serving", count_callable(listing),
                                std::ssize(listing.providers) + evicted, interface));
    if (evidence.listed == nullptr) continue;
    if (route_of(*evidence.listed, listing.rules.routes) == nullptr && routes_take_all(listing)) {
      notes.push_back(fmt::format("routes give all calls of {} to others", interface));
    }
    const auto bar = listing.rules.bar_to(evidence.address, *evidence.listed, Clock::now());
    if (bar == TrafficRules::Bar::route) {
      notes.push_back(fmt::format("a route of 0% keeps calls of {} from it", interface));
    }
    if (bar == TrafficRules::Bar::no_weight) {
      notes.push_back(fmt::format("its weight of 0 keeps calls of {} from it", interface));
    }
  }
  if (!evidence.monitored) notes.emplace_back("no monitor answers, so there is no history");
  return notes;
}

std::string kind_of(const Event& event) {
  return Event::Kind_Name(event.kind()) + (event.dry_run() ? " (dry run)" : "");
}

report::Story story_of(const std::string& address, const Verdict& verdict,
                       const std::vector<std::string>& notes, std::span<const Event> history) {
  report::Story story;
  story.set_address(address);
  story.set_state(verdict.state);
  if (verdict.since) story.set_since(in_rfc3339(*verdict.since));
  story.set_by(verdict.by);
  story.set_evidence(verdict.evidence);
  for (const WallTime time : verdict.idle_events) story.add_idle_events(in_rfc3339(time));
  story.set_returns(verdict.returns);
  if (verdict.returns_at) story.set_returns_at(in_rfc3339(*verdict.returns_at));
  story.mutable_notes()->Add(notes.begin(), notes.end());
  for (const Event& event : history) {
    report::Story::Event& added = *story.add_history();
    added.set_time(in_rfc3339(time_of(event.time())));
    added.set_kind(kind_of(event));
    added.set_monitor(event.monitor());
    added.set_evidence(event.evidence());
  }
  return story;
}

void tell(const std::string& address, const Verdict& verdict, const std::vector<std::string>& notes,
          std::span<const Event> history) {
  std::string account = verdict.since ? fmt::format("since {}", for_people(*verdict.since)) : "";
  if (!verdict.by.empty()) account += fmt::format("{}by {}", account.empty() ? "" : " ", verdict.by);
  if (!verdict.evidence.empty()) {
    account += fmt::format("{}{}", account.empty() ? "" : ": ", verdict.evidence);
  }
  print_table({{address, {verdict.state, tone_of_state(verdict.state)}, account}}, 0);

  std::vector<std::string> times(verdict.idle_events.size());
  std::transform(verdict.idle_events.begin(), verdict.idle_events.end(), times.begin(), for_people);
  if (!times.empty()) print_line(fmt::format("  idle events at {}", fmt::join(times, ", ")));
  if (!verdict.returns.empty()) print_line(fmt::format("  it returns {}", verdict.returns));
  for (const std::string& note : notes) print_line(fmt::format("  {}", note));
  if (history.empty()) return;

  std::vector<Row> rows{{"TIME", "EVENT", "MONITOR", "EVIDENCE"}};
  for (const Event& event : history) {
    rows.push_back({for_people(time_of(event.time())), kind_of(event), event.monitor(), event.evidence()});
  }
  print_line("");
  print_table(rows);
}

class WhyCommand final : public Subcommand {
  Command declare(Settings& /*defaults*/) override {
    return {"why",
            "Tells a server's state, who changed it, on what evidence, and when it returns",
            "  roost why 10.0.0.2:7000\n",
            "ADDRESS",
            {Option::number("events", events_, "How many events of its history to show", 1, 1000)}};
  }

  bool run(Invocation& invocation) override {
    invocation.expect_arguments(1, 1);
    Runtime& runtime = invocation.start();
    const Evidence evidence = gather(runtime, canonical_address(invocation.arguments.front()));
    if (!evidence.fleet.knows(evidence.address) && !evidence.status && evidence.history.empty()) {
      const Error unknown = evidence.fleet.unknown(evidence.address);
      throw Exception(evidence.monitored
                          ? unknown
                          : not_found(unknown.message() + " (no monitor answers, so there is no history)"));
    }
    const Verdict verdict = judge(evidence);
    const std::vector<std::string> notes = notes_on(evidence, verdict, runtime.registry());
    const auto history = std::span(evidence.history).first(std::min(events_, evidence.history.size()));
    invocation.json ? print_json(story_of(evidence.address, verdict, notes, history))
                    : tell(evidence.address, verdict, notes, history);
    return true;
  }

  std::size_t events_ = 10;
};

}  // namespace

std::unique_ptr<Subcommand> make_why() { return std::make_unique<WhyCommand>(); }

}  // namespace roost::cli
