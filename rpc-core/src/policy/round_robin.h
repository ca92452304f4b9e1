#pragma once

#include <algorithm>
#include <vector>

#include "policy/balancer.h"

namespace roost {

// Goes round the candidates. Each earns its part of a call in every round, and takes one when it has a whole.
// It starts anywhere, so that short-lived clients do not all call the first.
class RoundRobin final : public Balancer {
 public:
  explicit RoundRobin(Random& random) : last_(random.below(kWhole)) {}

  void update(std::span<const Candidate> candidates) override {
    double heaviest = 0;
    for (const Candidate& candidate : candidates) heaviest = std::max(heaviest, candidate.warm_weight());
    // New ones start part of the way, or all the light ones would come in the same round.
    while (accounts_.size() < candidates.size()) {
      accounts_.push_back({0, scramble(last_ + accounts_.size()) % kWhole});
    }
    accounts_.resize(candidates.size());
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      accounts_[index].wage = static_cast<std::uint64_t>(candidates[index].warm_weight() / heaviest * kWhole);
    }
    last_ %= accounts_.size();
  }

  std::size_t draw(std::uint64_t /*key*/, std::size_t /*turn*/, Random& /*random*/) override {
    for (;;) {
      if (++last_ == accounts_.size()) last_ = 0;
      Account& account = accounts_[last_];
      if ((account.balance += account.wage) < kWhole) continue;
      account.balance -= kWhole;
      return last_;
    }
  }

 private:
  static constexpr std::uint64_t kWhole = std::uint64_t{1} << 32;

  struct Account {
    std::uint64_t wage;
    std::uint64_t balance;
  };

  std::vector<Account> accounts_;
  std::size_t last_;
};

}  // namespace roost
