#pragma once

#include <vector>

#include "policy/balancer.h"

namespace roost {

// Consistent hashing. Where a key goes depends only on the candidates' identities and weights, not on their
// order or warmth, and one that comes or goes moves only its own keys.
class HashRing final : public Balancer {
 public:
  void update(std::span<const Candidate> candidates) override;
  // Later turns go on round the ring, so a key's stand-in is the same for every caller too.
  std::size_t draw(std::uint64_t key, std::size_t turn, Random& random) override;

 private:
  struct Point {
    std::uint32_t position;
    std::uint32_t candidate;
  };

  std::size_t arc_of(std::uint32_t position) const {
    return std::size_t{position} * arc_starts_.size() >> 32;
  }

  std::vector<Candidate> candidates_;
  std::vector<Point> points_;              // By position.
  std::vector<std::uint32_t> arc_starts_;  // The first point in or after each of some equal arcs.
};

}  // namespace roost
