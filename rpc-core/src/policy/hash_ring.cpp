#include "policy/hash_ring.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace roost {
namespace {

// The usual weight of 100 then evens shares out to within about a tenth.
constexpr std::uint64_t kPointsPerWeight = 2;
constexpr std::uint64_t kMostPointsEach = 2000;
constexpr std::size_t kPointsPerArc = 4;

}  // namespace

void HashRing::update(std::span<const Candidate> candidates) {
  std::vector<Candidate> cold(candidates.begin(), candidates.end());
  for (Candidate& candidate : cold) candidate.warmth = 1;
  if (std::exchange(candidates_, std::move(cold)) == candidates_) return;

  std::vector<Point> unsorted;
  for (std::uint32_t index = 0; index < candidates_.size(); ++index) {
    Random positions(candidates_[index].identity);
    for (auto left = std::min(candidates_[index].weight * kPointsPerWeight, kMostPointsEach); left > 0;
         --left) {
      unsorted.push_back({static_cast<std::uint32_t>(positions() >> 32), index});
    }
  }
  // Sorted by arc first, which takes linear time.
  arc_starts_.assign(unsorted.size() / kPointsPerArc + 1, 0);
  for (const Point& point : unsorted) ++arc_starts_[arc_of(point.position)];
  std::partial_sum(arc_starts_.begin(), arc_starts_.end(), arc_starts_.begin());
  points_.resize(unsorted.size());
  for (const Point& point : unsorted) points_[--arc_starts_[arc_of(point.position)]] = point;
  const auto earlier = [this](const Point& left, const Point& right) {
    if (left.position != right.position) return left.position < right.position;
    return candidates_[left.candidate].identity < candidates_[right.candidate].identity;
  };
  auto start = points_.begin();
  for (const std::uint32_t next : arc_starts_) {
    std::sort(std::exchange(start, points_.begin() + next), points_.begin() + next, earlier);
  }
  std::sort(start, points_.end(), earlier);
}

std::size_t HashRing::draw(std::uint64_t key, std::size_t turn, Random& /*random*/) {
  const auto position = static_cast<std::uint32_t>(key);
  std::size_t index = arc_starts_[arc_of(position)];
  while (index < points_.size() && points_[index].position < position) ++index;
  index += turn;
  return points_[index < points_.size() ? index : index % points_.size()].candidate;
}

}  // namespace roost
