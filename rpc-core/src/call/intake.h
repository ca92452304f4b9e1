#pragma once

#include <cstddef>

#include "call/memory_budget.h"

namespace roost {

// One connection's part of the messages that are still arriving at a server. It decides who must go when
// there are too many: first those that have stopped sending, at the limit whoever adds to a large part, and a
// quarter past it whoever adds to any.
class Intake {
 public:
  // Less than this is not counted, so that small calls write to nothing that loops share.
  static constexpr std::size_t kLeastCounted = std::size_t{4} << 10;
  // A read that ends within a small message leaves no more than this.
  static constexpr std::size_t kLargestSmallPart = std::size_t{128} << 10;
  static constexpr std::size_t kLeastProgress = std::size_t{64} << 10;
  static constexpr int kMostReviewsWithoutProgress = 10;

  explicit Intake(MemoryBudget* budget) : budget_(budget), share_(budget) {}

  void on_read(std::size_t bytes) {
    progress_ += bytes;
    if (progress_ < kLeastProgress) return;
    progress_ = 0;
    reviews_without_progress_ = 0;
  }

  // Each is false if the connection must be closed.
  bool count(std::size_t unfinished) {
    const std::size_t before = bytes();
    share_.set(unfinished < kLeastCounted ? 0 : unfinished);
    if (bytes() == 0) reviews_without_progress_ = 0;
    if (bytes() <= before || !budget_->spent()) return true;
    return bytes() <= kLargestSmallPart && budget_->used() - budget_->most() / 4 < budget_->most();
  }
  bool review(bool waits_for_peer) {
    const bool suspect = waits_for_peer && bytes() != 0 && budget_->pressed();
    reviews_without_progress_ = suspect ? reviews_without_progress_ + 1 : 0;
    return reviews_without_progress_ <= kMostReviewsWithoutProgress;
  }

  std::size_t bytes() const { return share_.bytes(); }

 private:
  MemoryBudget* budget_;
  MemoryBudget::Share share_;
  std::size_t progress_ = 0;
  int reviews_without_progress_ = 0;
};

}  // namespace roost
