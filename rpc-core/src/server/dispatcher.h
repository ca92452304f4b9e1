#pragma once

#include <boost/intrusive/list.hpp>
#include <functional>
#include <vector>

#include "server/server_call.h"

namespace roost {

// Admits the calls of one loop and runs their handlers, whichever protocol brought them.
class Dispatcher final : public detail::CallSink {
 public:
  Dispatcher(EventLoop& loop, ServerShared& server) : loop_(loop), server_(server), tasks_(loop) {}

  detail::InboundCall* accept(detail::Responder& responder, const detail::CallRequest& request) override;

  void report_refusal(std::string_view method, const Remote& remote, const Error& error) override;
  Result<detail::MethodInfo> describe(std::string_view method) const override {
    return server_.services.describe(method);
  }
  bool takes_calls() const override { return true; }

  std::size_t calls() const { return running_.size(); }

  // Oneway calls are still taken, since their callers have no way to learn of a refusal.
  void refuse_new_calls() { refusing_ = true; }
  void cancel_all(const Error& reason);
  // Calls `done` when no handler is left. If no call can come after that, it may be destroyed.
  void finish(std::function<void()> done);

 private:
  struct Listed
      : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {};
  struct Runner;

  asio::awaitable<void> run(std::unique_ptr<Runner> runner);
  void trim_parked();

  EventLoop& loop_;
  ServerShared& server_;
  TaskGroup tasks_;
  ServerCall::Neighbours neighbours_;
  std::vector<Runner*> parked_;
  boost::intrusive::list<Listed, boost::intrusive::constant_time_size<false>> running_;
  Timer trim_timer_{[this] { trim_parked(); }};
  bool refusing_ = false;
  bool finishing_ = false;
};

}  // namespace roost
