#pragma once

#include "daemon/monitor.h"
#include "roost/roost.h"
#include "roost/v1/monitor.roost.h"

namespace roost::monitor {

// A monitor's face: it takes heartbeats on the RPC loops, and asks the monitor on the session's loop. It must
// outlive the session.
class Service final : public v1::MonitorService {
 public:
  explicit Service(const Rules& rules) : rules_(rules) {}

  // Adds its pages and metrics, and its listener for connections that close.
  void attach_to(Settings& settings);
  // It judges and answers only between these two.
  void start(zk::Session& session, const Endpoint& own_address);
  void stop();

 private:
  Reply<v1::BeatReply> Beat(Context& context, const v1::BeatRequest& request) override;
  Result<v1::StatusReply> GetStatus(WorkerContext& context, const v1::Query& query) override;
  Result<v1::HistoryReply> GetHistory(WorkerContext& context, const v1::Query& query) override;

  template <class Answer, class Question>
  Result<Answer> ask(const Question& question);

  const Rules rules_;
  Inbox inbox_;
  std::atomic<EventLoop*> loop_ = nullptr;
  std::optional<Monitor> monitor_;  // For that loop.
};

}  // namespace roost::monitor
