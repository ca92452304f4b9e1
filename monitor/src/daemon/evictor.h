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
  void heard(const v1::BeatRequest& beat, const std::shared_ptr<Remote>& connection);

 private:
  asio::awaitable<Status> reconcile() override;
  asio::awaitable<Status> adopt(std::string instance);
  asio::awaitable<Status> record(std::string instance);
  asio::awaitable<Status> end(std::string instance);

  TimePoint now();
  void tick();

  Duration tick_period_;
  WatchfulClock clock_;
  Roster roster_;
  Timer ticker_{[this] { tick(); }};
};

}  // namespace roost::monitor
