#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "judge/rules.h"

namespace roost::monitor {

// The gravest thing that happened to a server in each of its latest steps of time.
class Timeline {
 public:
  enum class Mark : std::uint8_t { unknown, heard, silent, evicted, idle };
  static constexpr std::int64_t kSteps = 60;

  static Duration step(const Rules& rules) {
    return std::max(rules.window / kSteps, rules.heartbeat_period());
  }

  // Steps never go back.
  void mark(std::int64_t step, Mark mark) {
    if (const std::int64_t passed = std::min(step - std::exchange(last_step_, step), kSteps); passed > 0) {
      std::fill(std::shift_left(marks_.begin(), marks_.end(), passed), marks_.end(), Mark::unknown);
    }
    marks_.back() = std::max(marks_.back(), mark);
  }

  std::string to_string() const {
    std::string letters;
    for (const Mark mark : marks_) letters += std::string_view(".hsei").at(static_cast<std::size_t>(mark));
    return letters;
  }

 private:
  std::array<Mark, kSteps> marks_{};
  std::int64_t last_step_ = 0;
};

}  // namespace roost::monitor
