#pragma once

#include "daemon/roster.h"
#include "judge/watchful_clock.h"
#include "zk/reconciler.h"

namespace roost::monitor {

// Drives a roster with heartbeats and time, and keeps ZooKeeper's eviction records in step with it.
// For the session's loop.
class Evictor final : public zk::Reconciler {
 public:
  Evictor(zk::Session& session, const Rules& rules, std::string monitor_address);

  void begin();
  void finish() {
    ticker_.cancel();
    stop();
  }
  void heard(const v1::BeatRequest& beat, const std::shared_ptr<Remote>& connection);

 private:
  asio::awaitable<Status> reconcile() override;
  asio::awaitable<Status> adopt(std::string instance);
  asio::awaitable<Status> record(std::string instance);
  asio::awaitable<Status> end(std::string instance);
  asio::awaitable<Status> examine(std::string instance);
  static asio::awaitable<void> confirm_contact(std::shared_ptr<Evictor> self);

  TimePoint now();
  void tick();

  Duration tick_period_;
  WatchfulClock clock_;
  Roster roster_;
  std::optional<TimePoint> asked_at_;  // Of the question that ZooKeeper has yet to answer.
  Timer ticker_{[this] { tick(); }};
};

}  // namespace roost::monitor
