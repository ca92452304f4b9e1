#pragma once

#include <cstddef>

#include "roost/base/error.h"

namespace roost {

// Whether a failed attempt is worth making again on another provider, and what that costs.
enum class Failover {
  never,    // The handler may have run, or every provider would give the same answer.
  free,     // No server did any work for it.
  counted,  // A server turned it down, so it uses one of the call's retries.
};

// Bounds the work of one call when many providers are down at once.
inline constexpr std::size_t kMostAttempts = 16;

inline Failover failover_for(const Error& error) {
  if (error.execution() != Execution::did_not_run) return Failover::never;
  if (error.cause() == Cause::transport || error.cause() == Cause::draining) return Failover::free;
  if (error.cause() == Cause::overloaded || error.code() == Code::unimplemented) return Failover::counted;
  return Failover::never;
}

}  // namespace roost
