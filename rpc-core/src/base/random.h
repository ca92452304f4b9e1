#pragma once

#include <cstdint>
#include <limits>
#include <random>

#include "base/hash.h"

namespace roost {

// SplitMix64: for jitter and spreading, not for secrets. Tests pass a fixed seed.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : state_(seed) {}
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return scramble(state_ += 0x9e3779b97f4a7c15); }

  // `count` is from 1 to 2^32.
  std::size_t below(std::size_t count) { return ((*this)() >> 32) * count >> 32; }

 private:
  std::uint64_t state_;
};

// From 0 up to 1, by the top bits.
constexpr double as_fraction(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

inline std::uint64_t fresh_seed() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

}  // namespace roost
