#pragma once

#include "judge/roster.h"

namespace roost::monitor {

// How many providers each interface can still lose.
class Quota {
 public:
  explicit Quota(const Roster& roster) {
    for (const auto& [key, server] : roster.all()) {
      if (server.gone() || server.leaving) continue;
      for (const auto& [interface, role] : server.roles) {
        if (server.eviction) {
          ++tallies_[interface].evicted;
        } else if (role.listed) {
          ++tallies_[interface].listed;
        }
      }
    }
  }

  // Empty if there is room to evict it.
  std::string objection_to(const Dossier& server) {
    const bool answers = server.probe.value_or(Probe::answered) == Probe::answered;
    for (const auto& [interface, role] : server.roles) {
      const Tally& tally = tallies_[interface];
      const std::size_t providers = tally.listed + tally.evicted + (role.listed ? 0 : 1);
      if (tally.evicted >= std::max<std::size_t>(providers / 2, 1)) {
        return fmt::format("{} of the {} providers of {} are evicted already", tally.evicted, providers,
                           interface);
      }
      if (role.listed && tally.listed == 1 && answers) {
        return fmt::format("it is the last provider of {}, and its port answers", interface);
      }
    }
    return {};
  }

  void count_as_evicted(const Dossier& server) {
    for (const auto& [interface, role] : server.roles) {
      ++tallies_[interface].evicted;
      if (role.listed) --tallies_[interface].listed;
    }
  }

 private:
  struct Tally {
    std::size_t listed = 0;
    std::size_t evicted = 0;
  };

  std::map<std::string_view, Tally> tallies_;
};

}  // namespace roost::monitor
