#pragma once

#include "judge/roster.h"
#include "zk/reconciler.h"

namespace roost::monitor {

// Carries out a judge's orders, and tells its roster. One that fails is not repeated, since the next review
// gives it again if it still holds. For the session's loop.
class Executor final : public zk::Reconciler {
 public:
  Executor(zk::Session& session, Roster& roster, std::string monitor)
      : Reconciler(session), roster_(roster), monitor_(std::move(monitor)) {}

  // Ignored while earlier ones are being carried out. Those not begun by `stale_at` are dropped. Without a
  // term, nothing is written.
  void carry_out(std::vector<Order> orders, std::optional<std::string> term, TimePoint stale_at);
  // Why ZooKeeper has just refused an order, if it has.
  std::string refusal() const;

 private:
  asio::awaitable<Status> reconcile() override;
  asio::awaitable<Status> execute(const Order& order);
  asio::awaitable<Status> write(const Order& order) const;

  Roster& roster_;
  const std::string monitor_;
  std::vector<Order> orders_;
  std::optional<std::string> term_;
  TimePoint stale_at_;
  bool busy_ = false;
  std::string refusal_;
  TimePoint retry_at_;
};

}  // namespace roost::monitor
