#include "api/service.h"

#include "api/pages.h"
#include "api/status.h"
#include "daemon/translate.h"

namespace roost::monitor {

template <class Answer, class Question>
Result<Answer> Service::ask(const Question& question) {
  Result<Answer> answer = unavailable("the monitor is starting or stopping");
  if (EventLoop* loop = loop_) loop->run_and_wait([&] { answer = question(*monitor_); });
  return answer;
}

void Service::attach_to(Settings& settings) {
  settings.connection.listener = [this](const ConnectionEvent& event) {
    if (event.kind == ConnectionEvent::Kind::closed && event.accepted) {
      inbox_.put({event.remote, std::nullopt});
    }
  };
  auto& pages = settings.server.pages = dashboard();
  settings.metrics.more = [this](MetricSheet& sheet) {
    if (EventLoop* loop = loop_) loop->run_and_wait([&] { write_metrics(*monitor_, sheet); });
  };
  pages["/targets"] = [this]() -> Result<Page> {
    v1::Query all;
    all.set_limit(std::numeric_limits<std::uint32_t>::max());
    const auto status =
        ask<v1::StatusReply>([&all](const Monitor& monitor) { return status_of(monitor, all); });
    if (!status) return status.error();
    // Prometheus keeps its last list after an error, and would take a short one for the truth.
    if (!status->stale().empty()) return unavailable(status->stale());
    return targets_among(*status);
  };
}

void Service::start(zk::Session& session, const Endpoint& own_address) {
  session.loop().run_and_wait([&] { monitor_.emplace(session, rules_, inbox_, own_address.to_string()); });
  loop_ = &session.loop();
}

void Service::stop() {
  if (EventLoop* loop = loop_.exchange(nullptr)) loop->run_and_wait([this] { monitor_->close(); });
}

Reply<v1::BeatReply> Service::Beat(Context& context, const v1::BeatRequest& request) {
  if (!inbox_.put({context.remote(), from_message(request)})) {
    co_return resource_exhausted("the monitor has too many heartbeats to read");
  }
  v1::BeatReply reply;
  reply.set_period_us(static_cast<std::uint64_t>(rules_.heartbeat_period() / std::chrono::microseconds(1)));
  co_return reply;
}

Result<v1::StatusReply> Service::GetStatus(WorkerContext& /*context*/, const v1::Query& query) {
  return ask<v1::StatusReply>([&query](const Monitor& monitor) { return status_of(monitor, query); });
}

Result<v1::HistoryReply> Service::GetHistory(WorkerContext& /*context*/, const v1::Query& query) {
  return ask<v1::HistoryReply>([&query](const Monitor& monitor) { return history_of(monitor, query); });
}

}  // namespace roost::monitor
