#pragma once

#include "roost/base/time.h"

namespace roost {

// Under lasting overload a queue that is served in order is all waste, since each call's turn comes just as
// its time runs out. So while the oldest has spent over half of its time waiting, the newest goes first.
constexpr bool is_overtaken(TimePoint queued_at, TimePoint deadline, TimePoint now) {
  return now < deadline && now - queued_at > deadline - now;
}

}  // namespace roost
