#pragma once

#include <boost/asio/use_awaitable.hpp>
#include <optional>

#include "call/protocol.h"
#include "io/task_group.h"
#include "server/admission.h"
#include "server/waiting_line.h"

namespace roost {

// One call on a server, from its request to its single answer. An object serves many calls in turn.
// It belongs to a loop; a worker has only the handler's part of it, and only while the handler runs.
class ServerCall final : public detail::Invocation, public detail::InboundCall {
 public:
  // What the calls of one loop share.
  struct Neighbours {
    std::map<const ServiceTable::Route*, WaitingLine> lines;  // Where oneway calls wait for room.
    std::vector<WorkerPool*> unwoken;
  };

  ServerCall(EventLoop& loop, ServerShared& server, Neighbours& neighbours)
      : Invocation(server.address),
        loop_(loop),
        server_(server),
        admission_(server),
        neighbours_(neighbours) {}

  // Takes up a request, unless it is over a limit or is not the method's request message.
  Status begin(detail::Responder& responder, const detail::CallRequest& request,
               const ServiceTable::Route& route);

  // Runs the interceptors, and the handler where its signature says. It may throw whatever they throw.
  asio::awaitable<void> run();
  void set_exception(const std::exception_ptr& exception);
  // Sends the outcome, unless the call has been answered or abandoned.
  void end();

  bool running() const { return running_; }
  // For a handler that has suspended: from now on the deadline or the caller's leaving cancels `task`.
  void watch(TaskGroup::Task& task);
  // Nobody waits for it any more.
  void cancel(const Error& reason);
  // More than an idle object should keep, which `trim` frees.
  bool holds_large_request() const { return largest_request_ > kLargestKeptRequest; }
  void trim();

  void abandon() override;
  detail::StreamCore* open_stream() override { return stream_.get(); }
  const Metadata& metadata_for_head() override { return early_metadata(); }
  detail::StreamCore& stream() override { return *stream_; }
  void set_unimplemented() override;

 private:
  static constexpr std::size_t kLargestKeptRequest = std::size_t{16} << 10;
  using Resume = asio::async_result<asio::use_awaitable_t<>, void()>::handler_type;

  const detail::Message& typed_request() const override { return *request_; }
  const std::string& raw_request() const override { return raw_request_; }
  std::size_t message_limit() const override { return server_.connection.max_message_size; }
  void set_reply(Result<Buffer>&& reply) override;
  void set_error(const Error& error) override;

  void hold_request();
  bool count_messages(std::size_t bytes);
  Status parse(const detail::Encoded& message);
  asio::awaitable<void> run_in_stages();
  asio::awaitable<Status> prepare();
  bool try_admit(bool needs_worker);
  asio::awaitable<void> run_handler();
  asio::awaitable<void> run_on_executor();
  void visit_executor(Resume resume);
  asio::awaitable<void> run_coroutine_if_any();
  asio::awaitable<void> run_on_worker();
  void wake_after_batch(WorkerPool& workers);
  void work();
  void come_back();
  void carry_on();
  void end_stream();
  void count_ending(bool waited);
  void log_failure(const Error& error);
  bool intercepted() const;
  void run_after_interceptors();
  void answer(const Result<Buffer>& outcome, const detail::Extras* extras);
  void on_deadline();
  void record_error(const Error& error);

  EventLoop& loop_;
  ServerShared& server_;
  Admission admission_;
  Neighbours& neighbours_;
  MemoryBudget::Share held_{&server_.memory};
  MemoryBudget::Share messages_{&server_.memory};  // Of a stream.

  const ServiceTable::Route* route_ = nullptr;
  std::unique_ptr<detail::Message> request_;  // Kept between calls, so that its fields keep their memory.
  std::string raw_request_;
  std::size_t largest_request_ = 0;
  std::string untyped_path_;
  Method untyped_method_{{}};
  std::shared_ptr<detail::StreamCore> stream_;

  detail::Responder* responder_ = nullptr;  // Null once answered or abandoned.
  std::uint64_t id_ = 0;
  Duration timeout_{};
  std::size_t weight_ = 0;                    // Of the request and what came beside it.
  std::atomic<bool> failure_logged_ = false;  // A worker may log an exception while the loop logs a deadline.
  bool oneway_ = false;
  bool running_ = false;
  std::size_t interceptors_entered_ = 0;
  std::optional<Result<Buffer>> outcome_;
  std::optional<Error> cancelled_for_;
  std::optional<Resume> resume_;  // While a worker or the application's executor has the call.
  TaskGroup::Task* task_ = nullptr;
  Timer deadline_timer_{[this] { on_deadline(); }};
};

}  // namespace roost
