#include "judge/roster.h"

#include <fmt/ranges.h>

namespace roost::monitor {
namespace {

using namespace std::chrono_literals;
using Kind = Event::Kind;
using Mark = Timeline::Mark;

// A dying process closes its connections and its port in any order, so one probe is not enough.
constexpr Duration kCrashWatch = 1s;
// A goodbye follows the removal of the nodes.
constexpr Duration kWaitForGoodbye = 1s;

}  // namespace

std::string Roster::key_of(const Provider& provider) {
  return provider.instance.empty() ? fmt::format("at {}", provider.address) : provider.instance;
}

Dossier* Roster::find(const std::string& key) {
  const auto found = dossiers_.find(key);
  return found != dossiers_.end() ? &found->second : nullptr;
}

Event& Roster::tell(Kind kind, const Dossier& server, std::string evidence, TimePoint time) {
  return events_.emplace_back(Event{kind, time, server.provider.address.to_string(), std::move(evidence),
                                    server.provider.instance, server.interfaces()});
}

void Roster::listed(const std::string& interface, const Provider& provider, TimePoint now) {
  Dossier& server = dossiers_.try_emplace(key_of(provider), rules_, provider, now).first->second;
  server.provider = provider;
  if (!std::exchange(server.roles[interface].listed, true)) ++server.listings;
  if (!provider.instance.empty()) newest_at_[provider.address.to_string()] = provider.instance;
  server.loss_untold = server.superseded = false;
  if (!std::exchange(server.removed, false)) return;
  server.crashed = false;
  server.refusals_mislead = true;
}

void Roster::unlisted(const std::string& interface, const std::string& key, TimePoint now) {
  Dossier* server = find(key);
  if (server == nullptr || !server->roles.contains(interface) ||
      !std::exchange(server->roles[interface].listed, false)) {
    return;
  }
  if (--server->listings != 0) return;
  server->unlisted_at = now;
  server->loss_untold = true;
}

void Roster::recorded(const Eviction& eviction, TimePoint now) {
  const auto [entry, added] =
      dossiers_.try_emplace(eviction.provider.instance, rules_, eviction.provider, now);
  Dossier& server = entry->second;
  if (server.eviction && !server.eviction->pretended) return;
  if (added || server.unlisted_at) server.join_untold = false;
  for (const std::string& interface : eviction.interfaces) server.roles.try_emplace(interface);
  server.eviction = std::make_unique<Eviction>(eviction);
  server.stability.evict(eviction.clean_spell);
  server.hold.clear();
  server.next_examination = now + examination_period();
  Event& event = tell(Kind::eviction, server,
                      fmt::format("{}; it returns after {} of clean heartbeats", eviction.reason,
                                  format_duration(server.stability.spell_left())),
                      eviction.time);
  event.idle_events = eviction.idle_events;
  event.pretended = eviction.pretended;
}

void Roster::lifted(const std::string& instance, TimePoint now) {
  Dossier* server = find(instance);
  if (server == nullptr || !server->eviction) return;
  const std::unique_ptr<Eviction> ended = std::move(server->eviction);
  const bool served =
      server->stability.spell_left() < rules_.idle && server->stability.silence(now) < rules_.idle;
  server->stability.readmit();
  if (!server->listed()) server->unlisted_at = now;
  if (server->leaving || server->gone()) {
    tell(Kind::forgotten, *server, "its process has gone", now);
  } else {
    const std::string spell =
        fmt::format("after {} of clean heartbeats", format_duration(ended->clean_spell));
    tell(Kind::readmission, *server, served ? spell : "its eviction record was removed", now).pretended =
        ended->pretended;
  }
}

void Roster::removed(const std::string& instance) {
  if (Dossier* server = find(instance)) server->removed = true;
}

// Once is not enough, since a live process has no session for a moment when it replaces one.
void Roster::examined(const std::string& instance, bool holds_session, TimePoint now) {
  Dossier* server = find(instance);
  if (server == nullptr || now < server->next_examination) return;
  const bool again = std::exchange(server->seen_without_session, !holds_session);
  server->found_dead = !holds_session && (again || server->gone());
  server->next_examination = now + (server->gone() ? rules_.idle : examination_period());
}

bool Roster::heard(const Beat& beat, TimePoint now) {
  Dossier* server = find(beat.instance);
  if (server == nullptr) return false;
  if (!std::exchange(server->heard, true)) {
    tell(Kind::first_heartbeat, *server,
         fmt::format("instance {} of {}", beat.instance, fmt::join(server->interfaces(), ", ")), now);
  }
  server->last_word = now;
  server->leaving = server->leaving || beat.leaving;
  server->stuck = beat.stuck;
  server->unmetered = beat.unmetered;
  server->goodbye_missable = false;
  if (beat.stuck.empty()) server->stability.heard(now);
  for (auto& [interface, role] : server->roles) role.load = {};
  for (const auto& [interface, load] : beat.loads) {
    if (const auto role = server->roles.find(interface); role != server->roles.end()) {
      role->second.load = load;
    }
  }
  server->probe.reset();
  server->next_probe = now + rules_.probe_period();
  server->next_examination = now + examination_period();
  server->dropped_at = TimePoint::min();
  server->crashed = server->superseded = server->found_dead = server->seen_without_session = false;
  return true;
}

void Roster::disconnected(const std::string& instance, TimePoint now) {
  if (Dossier* server = find(instance)) server->dropped_at = server->next_probe = now;
}

bool Roster::start_probe(Dossier& server, TimePoint now) const {
  const bool may_be_alive = server.crashed && !server.leaving && (server.listed() || server.eviction);
  if (now < server.next_probe || server.probing_since || !(server.expected() || may_be_alive)) return false;
  server.probing_since = now;
  server.next_probe = now - kCrashWatch < server.dropped_at ? now : now + rules_.probe_period();
  return true;
}

void Roster::probed(const std::string& instance, Probe outcome, TimePoint now) {
  Dossier* server = find(instance);
  if (server == nullptr || !server->probing_since) return;
  if (*std::exchange(server->probing_since, std::nullopt) < server->last_word) return;
  const bool first = !std::exchange(server->probe, outcome);
  if (first && !server->heard) {
    tell(Kind::unheard, *server, "no heartbeat has come, so it is judged by probing its port", now);
  }
  if (outcome == Probe::refused && !server->refusals_mislead) {
    if (!std::exchange(server->crashed, true)) server->next_examination = now;
  } else if (outcome == Probe::answered) {
    server->refusals_mislead = server->crashed = false;
    // A wedged pool answers probes too, but must not keep out for ever a server whose heartbeats cannot come.
    const Eviction* eviction = server->eviction.get();
    const bool enough =
        eviction == nullptr || eviction->by_probe || now - eviction->time >= rules_.longest_spell();
    if (!server->heard && enough) server->stability.heard(now);
  }
}

void Roster::advance(TimePoint now, bool excused) {
  for (auto entry = dossiers_.begin(); entry != dossiers_.end();) {
    auto& [key, server] = *entry;
    count_silence(server, now, excused);
    follow_comings_and_goings(key, server, now);
    if (server.listed() || server.eviction ||
        now - std::max(server.last_word, server.unlisted_at.value_or(now)) < rules_.window) {
      ++entry;
      continue;
    }
    const auto newest = newest_at_.find(server.provider.address.to_string());
    if (newest != newest_at_.end() && newest->second == key) newest_at_.erase(newest);
    entry = dossiers_.erase(entry);
  }
}

// Of one that has never been heard, only a port that is mute says anything: all else could be a firewall.
void Roster::count_silence(Dossier& server, TimePoint now, bool excused) {
  const bool judged = server.expected() && (server.heard || server.probe == Probe::mute);
  server.goodbye_missable = server.goodbye_missable || excused;
  if (excused || !judged) server.stability.excuse(now);
  Mark mark = Mark::unknown;
  if (judged) mark = server.stability.silence(now) < rules_.overdue() ? Mark::heard : Mark::silent;
  if (server.eviction) mark = Mark::evicted;
  if (server.stability.advance(now)) {
    mark = Mark::idle;
    if (server.hold.empty()) {
      tell(Kind::idle, server,
           fmt::format("no heartbeat for {}: idle event {} of {}", format_duration(rules_.idle),
                       server.stability.idle_events().size(), rules_.idle_events),
           now);
    }
  }
  server.timeline.mark(now.time_since_epoch() / Timeline::step(rules_), mark);
}

void Roster::follow_comings_and_goings(const std::string& key, Dossier& server, TimePoint now) {
  if (!server.leaving && !server.gone()) {
    server.end_untold = true;  // It may have been taken for dead wrongly.
  }
  if (server.join_untold && (server.listed() || !server.unlisted_at || server.loss_untold)) {
    const bool again = server.unlisted_at && server.listed();
    server.join_untold = false;
    tell(
        Kind::join, server,
        again ? "it registered again" : fmt::format("it registered {}", fmt::join(server.interfaces(), ", ")),
        again ? now : server.provider.started.value_or(now));
  }
  if (server.listed()) return;
  const bool waited = now - server.unlisted_at.value_or(TimePoint()) >= kWaitForGoodbye;
  if (waited && server.expected() && now - server.last_word >= rules_.overdue()) {
    const auto newest = newest_at_.find(server.provider.address.to_string());
    server.superseded = newest != newest_at_.end() && newest->second != key;
    if (server.superseded) server.next_examination = now;
  }
  if (server.leaving || server.gone()) {
    server.loss_untold = false;
    if (!std::exchange(server.end_untold, false)) return;
    server.join_untold = server.removed;
    std::string_view evidence = "it is silent, and has no session";
    if (server.superseded) evidence = "it went without a goodbye, and another process has its address";
    if (server.crashed) evidence = "its heartbeats ended, and its port refuses connections";
    const std::string_view doubt =
        server.goodbye_missable ? "; but this monitor may have missed a goodbye" : "";
    tell(server.leaving ? Kind::drain : Kind::crash, server,
         server.leaving ? "it stopped on purpose" : fmt::format("{}{}", evidence, doubt), now);
  } else if (server.loss_untold && (server.eviction || waited)) {
    server.loss_untold = false;
    if (server.eviction && !server.eviction->pretended) return;
    server.join_untold = true;
    const bool alive = server.heard && now - server.last_word < rules_.overdue();
    tell(Kind::session_loss, server,
         alive ? "its nodes vanished, though its heartbeats go on" : "its nodes vanished without a goodbye",
         *server.unlisted_at);
  }
}

}  // namespace roost::monitor
