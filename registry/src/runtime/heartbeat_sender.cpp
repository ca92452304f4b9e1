#include "runtime/heartbeat_sender.h"

#include <set>

#include "roost/io/sleep.h"
#include "roost/v1/monitor.roost.h"
#include "runtime/traffic_report.h"
#include "runtime/vital_signs.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPeriodUntilTold = 1s;
constexpr Duration kShortestPeriod = 1ms;
// A slow link must not cost a heartbeat just because the period is short.
constexpr Duration kShortestTimeout = 500ms;

Duration period_in(const v1::BeatReply& reply) {
  return std::max(clamp_wait(std::chrono::duration<std::uint64_t, std::micro>(reply.period_us())),
                  kShortestPeriod);
}

}  // namespace

HeartbeatSender::HeartbeatSender(ChannelOpener open_channel, LoopGroup& loops, const ServiceTable& services,
                                 std::shared_ptr<Feed> monitors, std::string secret)
    : open_channel_(std::move(open_channel)),
      loops_(loops),
      services_(services),
      monitors_(std::move(monitors)),
      secret_(std::move(secret)) {
  const auto follow = [this] { loop_.post([this] { follow_monitors(); }); };
  subscription_ = monitors_->subscribe(follow);
  follow();
}

HeartbeatSender::~HeartbeatSender() {
  leave();
  left_.wait();
}

void HeartbeatSender::leave() {
  if (!std::exchange(subscription_, nullptr)) return;
  loop_.post([this] {
    for (const auto& [monitor, task] : std::exchange(beating_, {})) {
      task->cancel();
      tasks_.spawn(say_goodbye(monitor));
    }
    tasks_.when_empty([left = left_] { left.arrive(); });
  });
}

void HeartbeatSender::follow_monitors() {
  const Snapshot snapshot = monitors_->latest();
  if (!snapshot || !snapshot->ok()) return;
  std::set<std::string> listed;
  for (const Provider& monitor : (*snapshot)->providers) listed.insert(monitor.address.to_string());
  std::erase_if(beating_, [&listed](const auto& entry) {
    if (listed.contains(entry.first)) return false;
    entry.second->cancel();
    return true;
  });
  for (const std::string& monitor : listed) {
    if (!beating_.contains(monitor)) beating_[monitor] = &tasks_.spawn(beat(monitor));
  }
}

asio::awaitable<void> HeartbeatSender::beat(std::string monitor) {
  const std::shared_ptr<Channel> channel = open_channel_(monitor);
  const v1::MonitorClient client(channel);
  const Log& log = loop_.log();
  VitalSigns vital_signs(loops_, services_.pools());
  TrafficReport traffic(services_, loop_.now());
  Duration period = kPeriodUntilTold;
  bool withholding = false;
  std::uint64_t failures_in_a_row = 0;
  for (;;) {
    const TimePoint began = loop_.now();
    v1::BeatRequest request;
    request.set_secret(secret_);
    request.set_stuck(vital_signs.check(began).value_or(""));
    traffic.add_to(request, began);
    if (withholding == request.stuck().empty()) {
      withholding = !withholding;
      withholding ? log.warn("withholding heartbeats: {}", request.stuck())
                  : log.info("sending heartbeats again");
    }
    const auto reply = co_await client.Beat(std::max(period, kShortestTimeout), request);
    if (reply) {
      period = period_in(*reply);
      if (std::exchange(failures_in_a_row, 0) != 0) log.info("the monitor at {} answers again", monitor);
    } else if (++failures_in_a_row > 1) {
      // Pings and back-off keep their own time, which may be longer than the monitor's patience.
      channel->lane(loop_).start_afresh();
    } else if (reply.error().code() != Code::cancelled) {
      log.warn("a heartbeat to the monitor at {} failed: {}", monitor, reply.error().message());
    }
    co_await sleep_until(began + period);
  }
}

asio::awaitable<void> HeartbeatSender::say_goodbye(std::string monitor) {
  v1::BeatRequest goodbye;
  goodbye.set_secret(secret_);
  goodbye.set_leaving(true);
  const v1::MonitorClient client(open_channel_(monitor));
  const auto reply = co_await client.Beat(kShortestTimeout, goodbye);
  if (!reply) {
    loop_.log().debug("the monitor at {} was not told of leaving: {}", monitor, reply.error().message());
  }
}

}  // namespace roost
