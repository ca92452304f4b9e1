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
class Peer;

namespace detail {

// All that a call needs from its caller. It owns its inputs, so the caller's may go at once.
class PreparedCall {
 public:
  PreparedCall(std::shared_ptr<Channel> channel, Method method, const CallOptions& options,
               const Message& request);

 private:
  friend class ClientCall;

  std::shared_ptr<Channel> channel_;
  Method method_;
  CallOptions options_;
  Result<Buffer> request_;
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

  // True if this is the thread of the call's loop, and `executor` is that loop's.
  bool starts_on(const asio::any_io_executor& executor) const;

 protected:
  enum class Where { on_loop, inside_start };

  explicit ClientCall(PreparedCall call);
  ~ClientCall() = default;

  // False if the bytes are not the method's reply.
  virtual bool parse(std::string_view reply) = 0;
  virtual void complete(Where where) = 0;
  virtual void destroy() = 0;

  // After `complete`.
  const std::optional<Error>& error() const { return error_; }
  // The call starts with one holder. The last `release` calls `destroy`.
  void hold() { holders_.fetch_add(1, std::memory_order_relaxed); }
  void release();
  // For a call that was started off its loop: false while it has yet to get there.
  bool arrived() const { return arrived_; }

 private:
  void arrive();
  void begin(TimePoint now);
  void on_reply(std::string_view message) override;
  void on_failure(const Error& error) override;
  void interrupt(Code code);
  bool tried(const Peer& peer) const;
  void record_attempt(const Error& error);
  void fail(const Error& error);
  void finish();

  std::shared_ptr<Channel> channel_;
  CallOptions options_;
  EventLoop* loop_ = nullptr;
  Peer* peer_ = nullptr;  // Of the attempt under way.
  TimePoint started_;
  TimePoint attempt_started_;
  std::vector<Attempt> attempts_;
  std::optional<Error> error_;
  Timer timer_{[this] { interrupt(Code::deadline_exceeded); }};
  std::atomic<std::uint32_t> holders_ = 1;
  std::uint32_t retries_used_ = 0;
  std::atomic<bool> arrived_ = false;
  bool starting_ = false;
  bool finished_ = false;
};

}  // namespace detail
}  // namespace roost
