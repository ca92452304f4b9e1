#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace roost {

// Counts bytes that a whole server holds for others. A small call that is answered and sent at once never
// touches it. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t most) : most_(most) {}

  // Those that hold bytes must stop adding to them.
  bool pressed() const { return used() >= most_ / 2; }
  // Nobody may start more work.
  bool spent() const { return used() >= most_; }
  std::size_t used() const { return used_.load(std::memory_order_relaxed); }
  std::size_t most() const { return most_; }

  // One holder's part. It may outlive its budget only while it is zero.
  class Share {
   public:
    explicit Share(MemoryBudget* budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { set(0); }

    std::size_t bytes() const { return bytes_; }
    void set(std::size_t bytes) {
      if (bytes != bytes_) budget_->used_ += bytes - std::exchange(bytes_, bytes);
    }

   private:
    MemoryBudget* budget_;
    std::size_t bytes_ = 0;
  };

 private:
  std::size_t most_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace roost
