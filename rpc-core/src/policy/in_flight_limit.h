#pragma once

#include <cstddef>

namespace roost {

// Counts a client's calls and bytes in flight against its caps. A call of any size fits when none is in
// flight.
class InFlightLimit {
 public:
  InFlightLimit(std::size_t most_calls, std::size_t most_bytes)
      : most_calls_(most_calls), most_bytes_(most_bytes) {}

  bool has_room() const { return calls_ < most_calls_; }

  bool try_add(std::size_t bytes) {
    if (calls_ != 0 && (calls_ >= most_calls_ || bytes_ + bytes > most_bytes_)) return false;
    ++calls_;
    bytes_ += bytes;
    return true;
  }

  void remove(std::size_t bytes) {
    --calls_;
    bytes_ -= bytes;
  }

 private:
  std::size_t most_calls_;
  std::size_t most_bytes_;
  std::size_t calls_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace roost
