#pragma once

#include <functional>
#include <vector>

#include "server/server_call.h"

namespace roost {

// Admits the calls of one loop and runs their handlers, whichever protocol brought them.
class Dispatcher final : public detail::CallSink {
 public:
  Dispatcher(EventLoop& loop, ServerShared& server) : loop_(loop), server_(server), tasks_(loop) {}

  detail::InboundCall* accept(detail::Responder& responder, const detail::CallRequest& request) override;

  bool idle() const { return running_ == 0; }

  // Refuses new calls from now on, and calls `done` when the last handler has returned.
  // The dispatcher may be destroyed after that.
  void drain(std::function<void()> done);

 private:
  struct Runner;

  asio::awaitable<void> run(std::unique_ptr<Runner> runner);

  EventLoop& loop_;
  ServerShared& server_;
  TaskGroup tasks_;
  std::vector<Runner*> parked_;
  std::size_t running_ = 0;
  bool draining_ = false;
};

}  // namespace roost
