#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "roost/call/codec.h"
#include "roost/call/outbound_call.h"
#include "roost/client/call_options.h"
#include "roost/io/asio.h"
#include "roost/io/timer.h"

namespace roost {

class Channel;
class EventLoop;
class Lane;
class Meter;
struct Member;

namespace detail {

// All that a call needs from its caller. It owns its inputs, so the caller's may go at once.
// It is one pointer, since Asio moves it several times on the way to starting the call.
class PreparedCall {
 public:
  template <class Request>
  PreparedCall(const std::shared_ptr<Channel>& channel, Method method, Shape shape,
               const CallOptions& options, const Request& request)
      : PreparedCall(encode(request, message_limit(channel)), channel, method, shape, options) {}

 private:
  friend class ClientCall;

  struct Inputs : Pooled {
    std::shared_ptr<Channel> channel;
    Method method;
    Shape shape;
    CallOptions options;
    Result<Buffer> request;
  };

  PreparedCall(Result<Buffer>&& request, const std::shared_ptr<Channel>& channel, Method method, Shape shape,
               const CallOptions& options);
  static std::size_t message_limit(const std::shared_ptr<Channel>& channel);

  std::unique_ptr<Inputs> inputs_;
};

// The one operation behind every style of call: a deadline, attempts on one provider after another, and a
// single ending. A subclass adds the reply's type and the way to tell the caller.
class ClientCall : public OutboundCall {
 public:
  // For any thread. `complete` follows once, and never inside this call unless the runtime has stopped.
  void start();

  // For any holder of a started call. It may still succeed.
  void cancel();

  // For the loop, when the providers that the call was waiting for may have become known.
  void route(TimePoint now);
  // For the loop, when the call has waited for a place under the client's caps, and has it now.
  void on_permit(TimePoint now);

  TimePoint started() const { return started_; }

  // True if this is the thread of the call's loop, and `executor` is that loop's.
  bool starts_on(const asio::any_io_executor& executor) const;

 protected:
  enum class Where { on_loop, inside_start };

  explicit ClientCall(PreparedCall&& call);
  ~ClientCall();

  // False if the bytes are not the method's reply.
  virtual bool parse(const Encoded& reply) = 0;
  virtual void complete(Where where) = 0;
  virtual void destroy() = 0;

  EventLoop& loop() const { return *loop_; }
  std::size_t message_limit() const { return PreparedCall::message_limit(channel_); }

  // After `complete`.
  const std::optional<Error>& error() const { return error_; }
  Status outcome() const;
  // Before starting a call for which a thread will wait.
  void mark_blocking() { blocks_ = true; }
  // The call starts with one holder. The last `release` calls `destroy`.
  void hold() { holders_.fetch_add(1, std::memory_order_relaxed); }
  void release();
  // For a call that was started off its loop: false while it has yet to get there.
  bool arrived() const { return arrived_; }

 private:
  struct Cancel {
    ClientCall* call;
    void operator()() const { call->cancel(); }
  };

  void arrive();
  void begin(TimePoint now);
  Status prepare_extras();
  void adopt_given_span();
  void limit_opening(TimePoint from);
  void on_reply(const Encoded& message, TimePoint now) override;
  void on_stream_open() override;
  Status run_before_interceptors();
  void run_after_interceptors(std::span<const Attempt> attempts, std::string_view provider);
  std::string describe_wait(bool sent) const;
  [[gnu::cold]] void on_failure(const Error& error) override;
  void interrupt(Code code);
  Result<Member*> pick(TimePoint now);
  void retry(const Error& error, std::optional<Duration> wait, TimePoint now);
  void on_timer();
  [[gnu::cold]] void give_up(const Error& error);
  [[gnu::cold]] void fail(const Error& error);
  void finish(TimePoint now);

  std::shared_ptr<Channel> channel_;
  CallOptions options_;
  Lane* lane_ = nullptr;
  Meter* meter_ = nullptr;  // Null without metrics.
  std::optional<std::stop_callback<Cancel>> on_stop_;
  EventLoop* loop_ = nullptr;
  Member* member_ = nullptr;  // Of the attempt under way.
  TimePoint started_;
  TimePoint attempt_started_;
  std::vector<Attempt> attempts_;
  std::optional<Error> error_;
  Timer timer_{[this] { on_timer(); }};
  std::atomic<std::uint32_t> holders_ = 1;
  std::uint32_t retries_used_ = 0;
  std::atomic<bool> arrived_ = false;
  std::uint32_t interceptors_entered_ = 0;
  bool awaiting_permit_ = false;
  bool awaiting_retry_ = false;
  bool has_permit_ = false;
  bool blocks_ = false;
  bool starting_ = false;
  bool finished_ = false;
};

}  // namespace detail
}  // namespace roost
