#pragma once

#include <optional>

#include "zk/reconciler.h"

namespace roost::monitor {

// Keeps this monitor's ballot in ZooKeeper, and takes the lead when nobody has it. For the session's loop.
class Election final : public zk::Reconciler {
 public:
  // One that does not `stand` only follows who leads.
  Election(zk::Session& session, std::string address, bool stands)
      : Reconciler(session), address_(std::move(address)), stands_(stands) {}

  void begin();
  void cast(std::string ballot);

  // The path of the node that it holds while it leads.
  const std::optional<std::string>& term() const { return term_; }
  // Empty if there is none.
  const std::string& leader() const { return leader_; }

 private:
  asio::awaitable<Status> reconcile() override;
  asio::awaitable<Status> write_ballot();
  asio::awaitable<Status> claim_lead();
  void on_connected(bool fresh) override;
  void on_disconnected() override { term_.reset(); }

  const std::string address_;
  const bool stands_;
  std::string ballot_ = "{}";
  std::optional<std::string> term_;
  std::string leader_;
  // At first it replaces what a predecessor on its address left. Going on so, two on one address would fight
  // for ever.
  bool succeeding_ = true;
};

}  // namespace roost::monitor
