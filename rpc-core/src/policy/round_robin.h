#pragma once

#include <cstddef>

#include "base/random.h"

namespace roost {

// Takes providers in turn. It starts anywhere, so that short-lived clients do not all call the first.
class RoundRobin {
 public:
  void update(std::size_t providers, Random& random) {
    if (providers == providers_) return;
    providers_ = providers;
    last_ = providers == 0 ? 0 : random() % providers;
  }

  // There must be a provider.
  std::size_t pick() {
    if (++last_ == providers_) last_ = 0;
    return last_;
  }

 private:
  std::size_t providers_ = 0;
  std::size_t last_ = 0;
};

}  // namespace roost
