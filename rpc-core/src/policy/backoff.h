#pragma once

#include <algorithm>

#include "base/random.h"
#include "roost/base/time.h"

namespace roost {

// Waits that double up to a ceiling. Each is drawn from the upper half of its step, so that those who
// failed together do not return together.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), step_(first) {}

  Duration next(Random& random) {
    const Duration step = std::exchange(step_, std::min(step_ * 2, longest_));
    return Duration(std::uniform_int_distribution<Duration::rep>(step.count() / 2, step.count())(random));
  }

  void reset() { step_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration step_;
};

}  // namespace roost
