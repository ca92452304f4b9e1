#include "routing/health.h"

#include <bit>

namespace roost {
namespace {

using namespace std::chrono_literals;

constexpr int kWindowCalls = 20;
constexpr Duration kWindow = 10s;
constexpr Duration kPenaltyLasts = 1s;
// Its share doubles at each step. A step is long enough for its latency to be judged.
constexpr unsigned kFirstOneIn = 16;
constexpr unsigned kSuccessesPerStep = 3;
constexpr Duration kShortestStep = 300ms;
// Otherwise sparse traffic would take minutes to ease it back.
constexpr Duration kSureTrialEvery = 1s;

}  // namespace

bool is_fault(const Error& error) {
  if (error.cause() == Cause::overloaded) return true;
  // A connection that cannot be made has a back-off of its own, and a call that expired unsent proves
  // nothing.
  const bool never_asked = error.cause() != Cause::other || error.code() == Code::deadline_exceeded;
  if (error.execution() == Execution::did_not_run && never_asked) return false;
  const Code code = error.code();
  return code == Code::unavailable || code == Code::deadline_exceeded || code == Code::internal ||
         code == Code::unknown;
}

bool Health::admits_on_trial(TimePoint now, Random& random) {
  if (avoided() || (now < next_sure_trial_ && random.below(one_in_) != 0)) return false;
  next_sure_trial_ = now + kSureTrialEvery;
  return true;
}

void Health::record(bool fault, TimePoint now) {
  if (recent_faults_ == 0 || now >= window_end_) {
    recent_faults_ = 0;
    window_end_ = now + kWindow;
  }
  recent_faults_ = (recent_faults_ << 1 | (fault ? 1U : 0U)) & ((1U << kWindowCalls) - 1);
}

bool Health::faulted(TimePoint began, TimePoint now) {
  if (avoided() || began < since_) return false;
  ++faults_in_a_row_;
  penalty_until_ = now + kPenaltyLasts;
  record(true, now);
  return !good() || faults_in_a_row_ >= rules_->after_faults ||
         2 * std::popcount(recent_faults_) >= kWindowCalls;
}

void Health::avoid(TimePoint now) {
  const bool forgiven = good() && now - since_ >= 2 * rules_->longest;
  spell_ = forgiven || spell_ == Duration::zero() ? rules_->first : std::min(2 * spell_, rules_->longest);
  state_ = State::avoided;
  since_ = now;
  until_ = now + spell_;
}

void Health::start_easing(TimePoint now) {
  state_ = State::easing;
  since_ = next_sure_trial_ = now;
  faults_in_a_row_ = recent_faults_ = step_successes_ = 0;
  one_in_ = kFirstOneIn;
  step_end_ = now + kShortestStep;
}

void Health::ease(TimePoint now) {
  if (++step_successes_ < kSuccessesPerStep || now < step_end_) return;
  step_successes_ = 0;
  step_end_ = now + kShortestStep;
  if ((one_in_ /= 2) == 1) state_ = State::good;
}

}  // namespace roost
