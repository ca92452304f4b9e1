#pragma once

#include "judge/roster.h"

namespace roost::monitor {

// One monitor's verdicts, and the guards that hold them back. It does no I/O: tell its roster the facts, and
// carry out what each review asks for.
class Judge {
 public:
  struct Standing {
    std::string impairment{};  // If set, why it cannot trust what it hears.
    bool elected = false;
  };
  struct Review {
    // Tell the roster their outcomes before acting on another review's.
    std::vector<Order> orders;
    std::vector<const Dossier*> to_probe;
    Ballot ballot;
  };

  Judge(const Rules& rules, TimePoint now) : rules_(rules), reviewed_at_(now), attentive_since_(now) {}
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  const Rules& rules() const { return rules_; }
  Roster& roster() { return roster_; }
  const Roster& roster() const { return roster_; }
  // Those of the other live monitors, by address.
  std::map<std::string, Ballot>& ballots() { return ballots_; }

  // At least once in each heartbeat period. It takes a gap of two for a pause of its own.
  Review review(const Standing& standing, TimePoint now);

  // Why it would evict nobody, as of the last review.
  const std::vector<std::string>& guards() const { return guards_; }
  bool preserving() const { return preserving_; }

 private:
  void update_guards(const Standing& standing, TimePoint now);
  void cast_ballot(Ballot& ballot, TimePoint now);
  void order_repairs(const Dossier& server, std::vector<Order>& orders, TimePoint now) const;
  void order_evictions(Review& review, TimePoint now);
  bool doubts(const Dossier* server, TimePoint now) const;
  std::string dissent_on(const Dossier& server, TimePoint now) const;
  Eviction eviction_of(const Dossier& server, TimePoint now) const;

  const Rules rules_;
  Roster roster_{rules_};
  std::map<std::string, Ballot> ballots_;
  TimePoint reviewed_at_;
  TimePoint attentive_since_;
  std::optional<TimePoint> acting_since_;
  bool preserving_ = false;
  std::vector<std::string> guards_;
};

}  // namespace roost::monitor
