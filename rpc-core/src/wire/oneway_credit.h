#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

// Oneway calls cannot be refused, so they use credit: a CREDIT frame with id 0 gives it back as they finish.
namespace roost::wire {

inline constexpr std::int64_t kOnewayWindow = std::int64_t{32} << 20;

// The sender's side. A call may start while any is left.
class OnewayCredit {
 public:
  bool any_left() const { return left_ > 0; }
  void spend(std::size_t cost) { left_ -= static_cast<std::int64_t>(cost); }
  void add(std::size_t bytes) { left_ = std::min(left_ + static_cast<std::int64_t>(bytes), kOnewayWindow); }

 private:
  friend class OnewayLedger;
  std::int64_t left_ = kOnewayWindow;
};

// The receiver's side, which decides when to give credit back.
class OnewayLedger {
 public:
  // False if the sender had none.
  bool arrived(std::size_t cost) {
    const bool allowed = senders_.any_left();
    senders_.spend(cost);
    return allowed;
  }

  void finished(std::size_t cost) { freed_ += static_cast<std::int64_t>(cost); }

  // The credit to send now, after either event. It goes in batches, unless it would let a waiting sender on.
  std::uint32_t take_due() {
    const bool unblocks = !senders_.any_left() && senders_.left_ + freed_ > 0;
    if (freed_ < kOnewayWindow / 4 && !unblocks) return 0;
    senders_.left_ += freed_;
    return static_cast<std::uint32_t>(std::exchange(freed_, 0));
  }

 private:
  OnewayCredit senders_;
  std::int64_t freed_ = 0;
};

}  // namespace roost::wire
