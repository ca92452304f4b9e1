#pragma once

#include <cstdint>
#include <span>

#include "base/random.h"

namespace roost {

// Chooses among candidates, in about the same time however many there are.
class Balancer {
 public:
  struct Candidate {
    std::uint64_t identity;  // The same for every caller, and across restarts.
    std::uint32_t weight;    // Above 0.
    double warmth = 1;       // The part of its weight that it is ready for; above 0.

    double warm_weight() const { return weight * warmth; }
    friend bool operator==(const Candidate&, const Candidate&) = default;
  };

  virtual ~Balancer() = default;
  // There must be at least one.
  virtual void update(std::span<const Candidate> candidates) = 0;
  // The index of one. `turn` counts the earlier draws for this call, whose candidates would not do.
  virtual std::size_t draw(std::uint64_t key, std::size_t turn, Random& random) = 0;
};

}  // namespace roost
