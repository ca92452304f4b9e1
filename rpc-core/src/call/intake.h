#pragma once

#include <cstddef>

#include "call/memory_budget.h"

namespace roost {

// One connection's part of the messages that are still arriving at a server. It decides who must go when
// there are too many: first those that have stopped sending, and at the limit whoever adds to them.
class Intake {
 public:
  // Less than this is not counted, so that small calls write to nothing that loops share.
  static constexpr std::size_t kLeastCounted = std::size_t{64} << 10;
  static constexpr int kMostReviewsWithoutProgress = 10;

  explicit Intake(MemoryBudget* budget) : budget_(budget), share_(budget) {}

  // True if it is time to `count`.
  bool on_read(std::size_t bytes) {
    uncounted_ += bytes;
    if (uncounted_ < kLeastCounted) return false;
    uncounted_ = 0;
    reviews_without_progress_ = 0;
    return budget_ != nullptr;
  }

  // Each is false if the connection must be closed.
  bool count(std::size_t unfinished) {
    const std::size_t before = bytes();
    share_.set(unfinished < kLeastCounted ? 0 : unfinished);
    return bytes() <= before || !budget_->spent();
  }
  bool review(bool reading) {
    const bool suspect = reading && bytes() != 0 && budget_->pressed();
    reviews_without_progress_ = suspect ? reviews_without_progress_ + 1 : 0;
    return reviews_without_progress_ <= kMostReviewsWithoutProgress;
  }

  std::size_t bytes() const { return share_.bytes(); }

 private:
  MemoryBudget* budget_;
  MemoryBudget::Share share_;
  std::size_t uncounted_ = 0;
  int reviews_without_progress_ = 0;
};

}  // namespace roost
