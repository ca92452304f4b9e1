#pragma once

#include "daemon/evictor.h"
#include "roost/v1/heartbeat.roost.h"

namespace roost::monitor {

// Receives heartbeats on the RPC loops, and hands them to an evictor on the session's loop.
class HeartbeatReceiver final : public v1::HeartbeatService {
 public:
  HeartbeatReceiver(zk::Session& session, const Rules& rules) : session_(session), rules_(rules) {}
  ~HeartbeatReceiver() override { stop_judging(); }

  // Heartbeats count only between these two.
  void start_judging(const Endpoint& own_address);
  void stop_judging();

 private:
  Reply<v1::BeatReply> Beat(Context& context, const v1::BeatRequest& beat) override;

  zk::Session& session_;
  const Rules rules_;
  std::shared_ptr<Evictor> evictor_;  // For the session's loop.
};

}  // namespace roost::monitor
