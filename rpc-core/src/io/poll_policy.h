#pragma once

#include <algorithm>
#include <utility>

#include "roost/base/time.h"

namespace roost {

// Decides whether a loop that has run out of work polls for more instead of sleeping. Waking a sleeping
// thread takes longer than a whole call on loopback, but polling burns CPU. So a loop polls only if its waits
// cost less than a sleep would or little beside its work, or if a trial shows that its input then comes
// faster, as it does when callers are waiting for its answers.
class PollPolicy {
 public:
  explicit PollPolicy(Duration window) : window_(window) {}

  // Input arrived at `arrived`, and had been dealt with by `done`.
  void worked(std::size_t bytes, TimePoint arrived, TimePoint done) {
    // One long wait must not outweigh the rest of its spell.
    spell_.waiting += std::min(arrived - std::exchange(idle_since_, done), kLongestCounted * window_);
    spell_.working += done - arrived;
    spell_.bytes += bytes;
    expect_input(done);
    if (++spell_.inputs == kInputsPerSpell) judge(std::exchange(spell_, {}));
  }

  // Output has left, to which an answer may come.
  void expect_input(TimePoint now) { poll_until_ = now + window_; }

  bool polling() const { return polling_; }
  bool should_poll(TimePoint now) const { return polling_ && now < poll_until_; }

 private:
  static constexpr int kInputsPerSpell = 32;
  static constexpr int kLongestCounted = 4;  // In windows.
  static constexpr double kLeastGain = 1.2;
  static constexpr int kLongestRest = 128;  // In spells, after trials that fail.
  static constexpr int kLongestRun = 1024;  // In spells, before it measures again without polling.

  struct Spell {
    int inputs = 0;
    std::size_t bytes = 0;
    Duration waiting{};
    Duration working{};
  };

  void judge(const Spell& spell) {
    const Duration mean_wait = spell.waiting / kInputsPerSpell;
    const double rate =
        static_cast<double>(spell.bytes) / static_cast<double>((spell.waiting + spell.working).count() + 1);
    if (!polling_) rate_asleep_ = rate;
    if (mean_wait < window_ / 5 || (mean_wait < window_ && spell.waiting < spell.working / 2)) {
      polling_ = true;
    } else if (!polling_) {
      // A wait between two sleeping ends holds both their wake-ups, so it may be well over the window.
      polling_ = mean_wait < (kLongestCounted - 1) * window_ && ++spells_ > rest_;
      if (polling_) spells_ = 0;
    } else if (rate < kLeastGain * rate_asleep_) {
      stop(std::min(2 * rest_ + 1, kLongestRest));
    } else if (++spells_ == kLongestRun) {
      stop(0);
    } else if (spells_ == kInputsPerSpell) {
      rest_ = 0;  // Only now, since a short run can be luck.
    }
  }

  void stop(int rest) {
    polling_ = false;
    spells_ = 0;
    rest_ = rest;
  }

  Duration window_;
  TimePoint idle_since_;
  TimePoint poll_until_;
  Spell spell_;
  bool polling_ = false;
  double rate_asleep_ = 0;
  int spells_ = 0;  // Since it last started or stopped.
  int rest_ = 0;
};

}  // namespace roost
