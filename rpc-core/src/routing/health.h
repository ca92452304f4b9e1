#pragma once

#include "base/random.h"
#include "roost/routing/routing.h"

namespace roost {

// Whether a failed call says something against its provider. Business errors and cancellations do not.
bool is_fault(const Error& error);

// What one caller's calls say of one provider: good, avoided for a time, or being eased back.
class Health {
 public:
  explicit Health(const Avoidance& rules) : rules_(&rules) {}

  bool good() const { return state_ == State::good; }
  bool avoided() const { return state_ == State::avoided; }
  TimePoint avoided_until() const { return until_; }
  // Whether it takes a call that has fallen to it.
  bool admits(TimePoint now, Random& random) { return good() || admits_on_trial(now, random); }
  // Its latest faults, as so many calls in flight.
  std::size_t penalty(TimePoint now) const { return now < penalty_until_ ? faults_in_a_row_ : 0; }

  // Each takes a call that `began` then. A fault returns whether the provider should now be avoided.
  void succeeded(TimePoint began, TimePoint now) {
    faults_in_a_row_ = 0;
    if (recent_faults_ != 0) record(false, now);
    if (state_ == State::easing && began >= since_) ease(now);
  }
  bool faulted(TimePoint began, TimePoint now);

  void avoid(TimePoint now);
  // For when its time is up and it has answered a probe. From then on only calls that succeed raise its
  // share.
  void start_easing(TimePoint now);

 private:
  enum class State { good, avoided, easing };

  bool admits_on_trial(TimePoint now, Random& random);
  void record(bool fault, TimePoint now);
  void ease(TimePoint now);

  const Avoidance* rules_;
  State state_ = State::good;
  std::size_t faults_in_a_row_ = 0;
  std::uint32_t recent_faults_ = 0;  // A bit for each of the latest calls.
  TimePoint window_end_;
  TimePoint penalty_until_;
  TimePoint since_;  // Of its state.
  TimePoint until_;
  Duration spell_{};
  unsigned one_in_ = 1;  // While easing, the calls that it takes.
  unsigned step_successes_ = 0;
  TimePoint step_end_;
  TimePoint next_sure_trial_;
};

}  // namespace roost
