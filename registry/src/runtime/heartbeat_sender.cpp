#include "runtime/heartbeat_sender.h"

#include <set>

#include "roost/v1/heartbeat.roost.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPeriodUntilTold = 1s;
constexpr Duration kShortestPeriod = 1ms;
// A slow link must not cost a heartbeat just because the period is short.
constexpr Duration kShortestTimeout = 500ms;

// Logs a kind of trouble when it starts and when it ends, instead of at every heartbeat.
class Streak {
 public:
  bool starts() { return !std::exchange(troubled_, true); }
  bool ends() { return std::exchange(troubled_, false); }

 private:
  bool troubled_ = false;
};

}  // namespace

HeartbeatSender::HeartbeatSender(Runtime& runtime, LoopGroup& loops, const WorkerPool& workers,
                                 std::shared_ptr<Feed> monitors, v1::BeatRequest identity)
    : runtime_(runtime),
      loops_(loops),
      workers_(workers),
      monitors_(std::move(monitors)),
      identity_(std::move(identity)) {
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
  const auto client = runtime_.client<v1::HeartbeatClient>(monitor);
  const Log& log = loop_.log();
  VitalSigns vital_signs(loops_, workers_);
  Duration period = kPeriodUntilTold;
  Streak withheld;
  Streak failing;
  for (;;) {
    const TimePoint began = loop_.now();
    if (const auto stuck = vital_signs.check(began)) {
      if (withheld.starts()) log.warn("withholding heartbeats: {}", *stuck);
    } else {
      if (withheld.ends()) log.info("sending heartbeats again");
      const auto reply = co_await client.Beat(std::max(period, kShortestTimeout), identity_);
      if (reply) {
        period = std::max(clamp_wait(std::chrono::duration<std::uint64_t, std::micro>(reply->period_us())),
                          kShortestPeriod);
        if (failing.ends()) log.info("the monitor at {} answers again", monitor);
      } else if (reply.error().code() != Code::cancelled && failing.starts()) {
        log.warn("a heartbeat to the monitor at {} failed: {}", monitor, reply.error().message());
      }
    }
    co_await sleep_until(began + period);
  }
}

asio::awaitable<void> HeartbeatSender::say_goodbye(std::string monitor) {
  v1::BeatRequest goodbye = identity_;
  goodbye.set_leaving(true);
  const auto client = runtime_.client<v1::HeartbeatClient>(monitor);
  const auto reply = co_await client.Beat(kShortestTimeout, goodbye);
  if (!reply)
    loop_.log().debug("the monitor at {} was not told of leaving: {}", monitor, reply.error().message());
}

}  // namespace roost
