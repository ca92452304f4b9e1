#pragma once

#include <algorithm>
#include <optional>

#include "roost/base/time.h"
#include "roost/call/context.h"

namespace roost {
namespace detail {
class ClientCall;
}

// What may precede the request in a call: `client.Get(200ms, request)`, `client.Get(context, request)`,
// or `client.Get(CallOptions(context).timeout(200ms), request)`.
//
// This must never be an aggregate: g++ 12 destroys an aggregate temporary in a co_await expression twice.
class CallOptions {
 public:
  CallOptions() noexcept : latest_(TimePoint::max()) {}

  // For a nested call, which then has the deadline of the call being handled, or its own timeout if sooner,
  // is cancelled with it, and joins its trace.
  CallOptions(const Context& parent) : latest_(parent.deadline()), lineage_(parent.lineage()) {}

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

  [[nodiscard]] CallOptions metadata(std::string_view key, std::string value) const;
  [[nodiscard]] CallOptions metadata(const Metadata& entries) const;
  // Adds to any earlier one.
  [[nodiscard]] CallOptions attachment(const Attachment& bytes) const;
  // For choosing its provider: consistent hashing goes by it, and a selector is given it.
  [[nodiscard]] CallOptions key(std::string key) const;
  // Compresses its messages, or does not, whatever the settings say.
  [[nodiscard]] CallOptions gzip(bool wanted) const;
  // Makes it part of a trace, under that span.
  [[nodiscard]] CallOptions parent(const Span& span) const;

  // Cancels the call when a stop is requested, in place of a parent's cancellation.
  [[nodiscard]] CallOptions stop_token(std::stop_token token) const;

 private:
  friend class detail::ClientCall;

  TimePoint deadline(TimePoint now, Duration default_timeout) const {
    if (timeout_) return std::min(latest_, now + *timeout_);
    // A parent that waits for ever, as a stream may, has no deadline to pass on.
    return is_forever(latest_ - now) ? now + default_timeout : latest_;
  }

  TimePoint latest_;
  std::optional<Duration> timeout_;
  detail::Rare<detail::Extras> extras_;
  detail::Rare<detail::Lineage> lineage_;
};

}  // namespace roost
