#pragma once

#include <map>
#include <set>

#include "roost/discovery/provider.h"

namespace roost {

// Decides which providers callers go on using after they have vanished from a registry. When over half of a
// list goes at once, it is more likely the registry that has failed than they.
class ListKeeper {
 public:
  explicit ListKeeper(Duration keep_for) : keep_for_(keep_for) {}

  void vanished(const Provider& provider, TimePoint now) {
    gone_.insert_or_assign(provider.address.to_string(), Gone{provider, now});
  }
  // One that an earlier process was keeping, or that the registry is known to have lost.
  void keep(const VanishedProvider& kept) {
    gone_.insert_or_assign(kept.provider.address.to_string(),
                           Gone{kept.provider, kept.kept_until - keep_for_, true});
  }
  void listed(const Endpoint& address) {
    if (!gone_.empty()) gone_.erase(address.to_string());
  }
  // Those that were meant to go.
  void forget(const std::set<std::string>& instances) {
    std::erase_if(gone_, [&instances](const auto& entry) {
      return instances.contains(entry.second.provider.instance);
    });
  }
  bool empty() const { return gone_.empty(); }

  // Given how many are still listed.
  std::vector<VanishedProvider> kept(std::size_t listed, TimePoint now) {
    std::erase_if(gone_, [&](const auto& entry) {
      return now - entry.second.since >= (entry.second.kept ? keep_for_ : std::min(kAtOnce, keep_for_));
    });
    std::vector<VanishedProvider> all;
    for (auto& [address, gone] : gone_) {
      gone.kept = gone.kept || gone_.size() > listed;
      if (gone.kept) all.push_back({gone.provider, gone.since + keep_for_});
    }
    return all;
  }

 private:
  // Sessions that are cut off together expire over a third of their timeout.
  static constexpr Duration kAtOnce = std::chrono::seconds(15);

  struct Gone {
    Provider provider;
    TimePoint since;
    bool kept = false;
  };

  Duration keep_for_;
  std::map<std::string, Gone> gone_;
};

}  // namespace roost
