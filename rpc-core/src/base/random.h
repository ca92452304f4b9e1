#pragma once

#include <random>

namespace roost {

// For jitter and spreading, not for secrets. Tests pass a fixed seed.
using Random = std::minstd_rand;

inline Random seeded_random() { return Random(std::random_device()()); }

}  // namespace roost
