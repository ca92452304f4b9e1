#pragma once

#include <map>
#include <memory>

#include "judge/facts.h"
#include "judge/stability.h"
#include "judge/timeline.h"

namespace roost::monitor {

// All that a monitor knows of one server instance.
struct Dossier {
  struct Role {
    bool listed = false;
    Load load;
  };

  Dossier(const Rules& rules, Provider listed_as, TimePoint now)
      : provider(std::move(listed_as)), stability(rules, now), last_word(now), next_probe(now + rules.idle) {}

  bool listed() const { return listings != 0; }
  bool gone() const { return crashed || superseded || found_dead; }
  // Whether its silence means anything.
  bool expected() const { return provider.heartbeats && !leaving && !gone(); }
  std::vector<std::string> interfaces() const {
    std::vector<std::string> names(roles.size());
    std::transform(roles.begin(), roles.end(), names.begin(), [](const auto& role) { return role.first; });
    return names;
  }

  Provider provider;
  std::map<std::string, Role> roles;  // Every interface that it has been listed under.
  std::size_t listings = 0;
  std::optional<TimePoint> unlisted_at;
  bool join_untold = true;
  bool loss_untold = false;
  bool end_untold = true;

  Stability stability;
  Timeline timeline;
  bool heard = false;   // It has reached this monitor at some time.
  TimePoint last_word;  // Unlike a heartbeat, that may be to say that it is stuck.
  std::string stuck;
  bool unmetered = false;
  bool leaving = false;
  bool goodbye_missable = false;  // Since its last word, this monitor may not have been hearing.

  std::optional<Probe> probe;  // The latest since its last word.
  std::optional<TimePoint> probing_since;
  TimePoint next_probe;
  TimePoint dropped_at = TimePoint::min();
  bool crashed = false;
  bool removed = false;           // For that crash.
  bool refusals_mislead = false;  // It has proved alive after one, so a firewall may be refusing for it.
  bool superseded = false;        // Another instance is listed on its address.

  std::unique_ptr<Eviction> eviction;
  std::string hold;  // What keeps it from being evicted.
  TimePoint next_examination;
  bool seen_without_session = false;
  bool found_dead = false;
};

}  // namespace roost::monitor
