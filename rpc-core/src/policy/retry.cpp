#include "policy/retry.h"

#include "policy/backoff.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

// Bounds the work of one call when many providers are down at once.
constexpr std::size_t kMostAttempts = 16;
constexpr Duration kFirstWait = 10ms;
constexpr Duration kLongestRetryWait = 250ms;

// Empty if another provider might do better.
std::string_view objection_to(const RetryCase& call) {
  const Error& error = call.error;
  if (error.execution() == Execution::ran) return "the handler ran";
  if (error.code() == Code::cancelled) return "it was cancelled";
  if (error.code() == Code::deadline_exceeded || call.time_left <= 0s) return "no time is left";
  if (error.execution() == Execution::may_have_run) {
    if (!call.idempotent) return "it may have run, and the method is not idempotent";
    if (error.code() != Code::unavailable) return "any provider would say the same";
  } else if (error.cause() == Cause::other && error.code() != Code::unimplemented) {
    return "any provider would say the same";
  }
  if (!call.replayable) return "the stream has begun";
  if (call.attempts >= kMostAttempts) return "it has had its 16 attempts";
  // A server that is draining may have asked only for a new connection, or have a successor on its address.
  return call.has_other_provider || error.cause() == Cause::draining ? "" : "there is no other provider";
}

}  // namespace

bool RetryBudget::try_spend(bool may_use_reserve, TimePoint now) {
  const std::chrono::duration<double> passed = now - std::exchange(counted_at_, now).value_or(now);
  earned_ += per_call_ * static_cast<double>(std::exchange(calls_, 0)) + kPerSecond * passed.count();
  // A long good spell saves up no more than one full set of calls in flight earns.
  const double spare = std::max(0.0, earned_ - kPerSecond - per_call_ * full_reserve_);
  earned_ -= spare;
  reserve_ = std::min(full_reserve_, reserve_ + spare);
  double& source = may_use_reserve && reserve_ >= 1 ? reserve_ : earned_;
  if (source < 1) return false;
  source -= 1;
  return true;
}

RetryDecision decide_retry(const RetryCase& call, RetryBudget& budget, Random& random, TimePoint now) {
  if (const std::string_view objection = objection_to(call); !objection.empty()) return {false, objection};
  const Cause cause = call.error.cause();
  const bool ran_not = call.error.execution() == Execution::did_not_run;
  const std::string_view why = ran_not ? "it did not run" : "the method is idempotent";
  if (ran_not && (cause == Cause::transport || cause == Cause::draining)) return {true, why};
  if (call.retries_used >= call.retries_allowed) return {false, "its retries are used up"};
  Backoff backoff(kFirstWait, kLongestRetryWait);
  Duration wait = backoff.next(random);
  for (std::size_t used = 0; used < call.retries_used; ++used) wait = backoff.next(random);
  if (!budget.try_spend(cause == Cause::transport && call.retries_used == 0, now)) {
    return {false, "the client's retry budget is spent"};
  }
  return {true, why, std::min(wait, call.time_left / 4)};
}

}  // namespace roost
