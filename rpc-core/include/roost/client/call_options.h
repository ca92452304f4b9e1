#pragma once

#include <algorithm>
#include <optional>

#include "roost/base/time.h"
#include "roost/call/context.h"

namespace roost {

// What may precede the request in a call: `client.Get(200ms, request)`, `client.Get(context, request)`,
// or `client.Get(CallOptions(context).timeout(200ms), request)`.
//
// This must never be an aggregate: g++ 12 destroys an aggregate temporary in a co_await expression twice.
class CallOptions {
 public:
  CallOptions() noexcept : latest_(TimePoint::max()) {}

  // For a nested call, which then has the deadline of the call being handled, or its own timeout if sooner.
  CallOptions(const Context& parent) : latest_(parent.deadline()) {}

  template <class Rep, class Period>
  CallOptions(std::chrono::duration<Rep, Period> wait) : CallOptions() {
    timeout_ = clamp_wait(wait);
  }

  // Replaces the default timeout. It runs from when the call starts: for an awaitable, when it is awaited.
  template <class Rep, class Period>
  [[nodiscard]] CallOptions timeout(std::chrono::duration<Rep, Period> wait) const {
    CallOptions changed = *this;
    changed.timeout_ = clamp_wait(wait);
    return changed;
  }

  TimePoint deadline(TimePoint now, Duration default_timeout) const {
    if (timeout_) return std::min(latest_, now + *timeout_);
    return latest_ != TimePoint::max() ? latest_ : now + default_timeout;
  }

 private:
  TimePoint latest_;
  std::optional<Duration> timeout_;
};

}  // namespace roost
