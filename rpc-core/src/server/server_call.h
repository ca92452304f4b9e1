#pragma once

#include <optional>

#include "call/protocol.h"
#include "io/task_group.h"
#include "server/server_shared.h"

namespace roost {

// One call on a server, from its request to its single answer. An object serves many calls in turn.
// It belongs to a loop; a worker has only the handler's part of it, and only while the handler runs.
class ServerCall final : public detail::Invocation, public detail::InboundCall {
 public:
  ServerCall(EventLoop& loop, ServerShared& server)
      : Invocation(server.address), loop_(loop), server_(server) {}

  // Takes up a request. False if its bytes are not the method's request message.
  bool begin(detail::Responder& responder, const detail::CallRequest& request,
             const ServiceTable::Route& route);

  // Runs the handler where its signature says. It may throw whatever the handler throws.
  asio::awaitable<void> run_handler();
  void set_exception(const std::exception_ptr& exception);
  // Sends the handler's outcome, unless the call has been answered or abandoned.
  void end();

  bool running() const { return running_; }
  // For a handler that has suspended: from now on the deadline or the caller's leaving cancels `task`.
  void watch(TaskGroup::Task& task);
  // Frees the last request's memory if it is more than an idle object should keep.
  void trim();

  void abandon() override;
  const detail::Message& request() const override { return *request_; }
  void set_reply(const detail::Message& reply) override;
  void set_error(const Error& error) override;
  void set_unimplemented() override;

 private:
  asio::awaitable<void> run_on_worker();
  void work();
  void answer(const Result<Buffer>& outcome);
  void on_deadline();

  EventLoop& loop_;
  ServerShared& server_;

  const ServiceTable::Route* route_ = nullptr;
  std::unique_ptr<detail::Message> request_;  // Kept between calls, so that its fields keep their memory.
  std::size_t largest_request_ = 0;
  detail::Responder* responder_ = nullptr;  // Null once answered or abandoned.
  std::uint64_t id_ = 0;
  bool running_ = false;
  std::optional<Result<Buffer>> outcome_;
  TaskGroup::Task* task_ = nullptr;
  Timer deadline_timer_{[this] { on_deadline(); }};
};

}  // namespace roost
