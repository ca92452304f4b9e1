#pragma once

#include "daemon/census.h"
#include "daemon/election.h"
#include "daemon/executor.h"
#include "daemon/inbox.h"
#include "daemon/prober.h"
#include "history/history.h"

namespace roost::monitor {

// Joins a judge to ZooKeeper, the heartbeats and the clock. For the session's loop. It starts at once, and
// after `close` it must outlive the session, whose last passes use it.
class Monitor {
 public:
  Monitor(zk::Session& session, const Rules& rules, Inbox& inbox, std::string address);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  void close();

  const std::string& address() const { return address_; }
  const Judge& judge() const { return judge_; }
  const Judge::Standing& standing() const { return standing_; }
  const std::string& leader() const { return election_->leader(); }
  std::string refusal() const { return executor_->refusal(); }
  const RuleBook& traffic_rules() const { return census_.rules(); }
  const Chronicle& chronicle() const { return history_->chronicle(); }
  std::uint64_t heartbeats() const { return heartbeats_; }
  const std::map<v1::Event::Kind, std::uint64_t>& events() const { return events_; }
  TimePoint now() const { return session_.loop().now(); }

 private:
  void tick();
  void read_inbox();
  std::string impairment();
  asio::awaitable<void> confirm_contact();
  void announce(const Event& event);

  zk::Session& session_;
  Inbox& inbox_;
  const std::string address_;
  Judge judge_;
  Census census_{session_, judge_, address_};
  Prober prober_{session_.loop(), judge_.roster(), judge_.rules().probe_period()};
  const std::shared_ptr<Election> election_;
  const std::shared_ptr<Executor> executor_;
  const std::shared_ptr<History> history_;

  std::unordered_map<std::shared_ptr<Remote>, std::vector<std::string>> instances_by_connection_;
  Judge::Standing standing_;
  Ballot ballot_;
  TimePoint asked_at_;  // When ZooKeeper was last asked for a sign of life.
  bool answered_ = true;
  std::uint64_t heartbeats_ = 0;
  std::map<v1::Event::Kind, std::uint64_t> events_;
  Timer ticker_{[this] { tick(); }};
};

}  // namespace roost::monitor
