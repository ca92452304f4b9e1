#pragma once

#include <vector>

#include "policy/balancer.h"

namespace roost {

// By Walker's alias method: each slot holds a part of its own candidate, and is filled up with one other.
class WeightedRandom final : public Balancer {
 public:
  void update(std::span<const Candidate> candidates) override {
    double total = 0;
    for (const Candidate& candidate : candidates) total += candidate.warm_weight();
    slots_.clear();
    std::vector<std::size_t> light;
    std::vector<std::size_t> heavy;
    for (const Candidate& candidate : candidates) {
      const double share = candidate.warm_weight() * static_cast<double>(candidates.size()) / total;
      (share < 1 ? light : heavy).push_back(slots_.size());
      slots_.push_back({share, slots_.size()});
    }
    while (!light.empty() && !heavy.empty()) {
      Slot& filled = slots_[light.back()];
      light.pop_back();
      filled.other = heavy.back();
      if ((slots_[filled.other].own_share -= 1 - filled.own_share) >= 1) continue;
      light.push_back(filled.other);
      heavy.pop_back();
    }
  }

  std::size_t draw(std::uint64_t /*key*/, std::size_t /*turn*/, Random& random) override {
    const std::size_t index = random.below(slots_.size());
    const Slot& slot = slots_[index];
    return slot.other == index || as_fraction(random()) < slot.own_share ? index : slot.other;
  }

 private:
  struct Slot {
    double own_share;
    std::size_t other;
  };

  std::vector<Slot> slots_;
};

}  // namespace roost
