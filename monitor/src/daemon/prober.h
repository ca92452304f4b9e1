#pragma once

#include <deque>

#include "io/task_group.h"
#include "judge/roster.h"

namespace roost::monitor {

// Connects to servers' ports, and tells a roster what came of it. For its loop.
class Prober {
 public:
  Prober(EventLoop& loop, Roster& roster, Duration patience)
      : loop_(loop), roster_(roster), patience_(patience) {}

  // One whose connection has just dropped goes first.
  void probe(const Dossier& server);
  void close();

 private:
  struct Target {
    std::string instance;
    Endpoint address;
  };

  asio::awaitable<void> work();

  EventLoop& loop_;
  Roster& roster_;
  const Duration patience_;
  std::deque<Target> waiting_;
  std::size_t workers_ = 0;
  TaskGroup tasks_{loop_};
};

}  // namespace roost::monitor
