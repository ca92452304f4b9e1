#pragma once

#include <map>

#include "client/channel.h"
#include "io/countdown.h"
#include "io/task_group.h"
#include "server/service_table.h"

namespace roost {

// Sends one server's heartbeats to every monitor in the registry, at the period that each asks for, and
// says why instead while the server is stuck. It works on the first loop, but is not for use on any.
class HeartbeatSender {
 public:
  using ChannelOpener = std::function<std::shared_ptr<Channel>(const std::string& address)>;

  HeartbeatSender(ChannelOpener open_channel, LoopGroup& loops, const ServiceTable& services,
                  std::shared_ptr<Feed> monitors, std::string secret);
  HeartbeatSender(const HeartbeatSender&) = delete;
  HeartbeatSender& operator=(const HeartbeatSender&) = delete;
  ~HeartbeatSender();

  // Stops, and tells each monitor that the silence to come is no fault. It does not wait.
  void leave();

 private:
  void follow_monitors();
  asio::awaitable<void> beat(std::string monitor);
  asio::awaitable<void> say_goodbye(std::string monitor);

  ChannelOpener open_channel_;
  LoopGroup& loops_;
  EventLoop& loop_ = loops_[0];
  const ServiceTable& services_;
  std::shared_ptr<Feed> monitors_;
  const std::string secret_;
  TaskGroup tasks_{loop_};
  std::map<std::string, TaskGroup::Task*> beating_;  // By the monitor's address. Only cancelling ends one.
  Subscription subscription_;
  Countdown left_;
};

}  // namespace roost
