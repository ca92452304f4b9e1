#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>

#include "roost/call/codec.h"
#include "roost/io/asio.h"

namespace roost {

class EventLoop;

namespace detail {

// Where a stream's frames go. For the loop's thread.
class StreamOutlet {
 public:
  // `gzip` is the writer's choice, if it has made one.
  virtual void send_message(std::uint64_t id, const Buffer& message, std::optional<bool> gzip) = 0;
  virtual void send_end(std::uint64_t id) = 0;
  virtual void send_credit(std::uint64_t id, std::uint32_t bytes) = 0;
  virtual std::size_t peer_message_limit() const = 0;

 protected:
  ~StreamOutlet() = default;
};

// A received message that waits to be read. One of the two is empty.
struct StoredMessage {
  Buffer flat;
  Attachment chain;
  bool gzipped = false;

  Encoded view() const { return {flat.view(), chain.empty() ? nullptr : &chain}; }
};

// What a handler's `read` throws if its stream breaks, so that it cannot mistake that for the end.
class StreamBroken : public Exception {
 public:
  using Exception::Exception;
};

// One end of a stream: messages both ways, with credit-based flow control, whatever the shape or protocol.
class StreamCore : public std::enable_shared_from_this<StreamCore> {
 public:
  // Each direction starts with this much credit. A message may start while any is left.
  static constexpr std::int64_t kWindow = std::int64_t{256} << 10;
  // A message uses its size and this, so that empty ones are not free.
  static constexpr std::int64_t kMessageCost = 16;

  enum class End { caller, handler };
  enum class Want { message, credit };
  enum class Step { done, wait, over };

  StreamCore(EventLoop& loop, End end, std::size_t max_message_size)
      : loop_(loop), end_(end), own_limit_(max_message_size) {}

  // For the user, on any thread.

  Step try_read(StoredMessage& message);
  // A message that cannot be sent ends the stream, so that none is ever silently missing.
  Step try_write(Result<Buffer>& message);
  // Each returns when the step that said `wait` is worth trying again.
  asio::awaitable<void> wait(Want want);
  void block(Want want);
  void close_writing();
  // For the messages written from now on.
  void set_gzip(std::optional<bool> wanted);
  // Of the message that was read last.
  bool gzipped() const;
  // Ends the stream for a fault of this end's.
  void abort(const Error& error);
  // Why a write said `over`.
  Error write_error() const;
  // How the call ended, once a read has said `over`.
  Status outcome() const;
  std::size_t message_limit() const { return own_limit_; }

  // For the loop.

  // `on_abort` is called on the user's thread.
  void set_on_abort(std::function<void()> on_abort) { on_abort_ = std::move(on_abort); }
  // It is told, on any thread, of the memory of messages that wait to be read or for credit, in whole steps
  // of kHeldStep. If it returns false the stream fails.
  static constexpr std::size_t kHeldStep = std::size_t{16} << 10;
  void set_on_held(std::function<bool(std::size_t)> on_held) { on_held_ = std::move(on_held); }
  void open(StreamOutlet& outlet, std::uint64_t id);
  // Leaves the connection. True if nothing had been written, so that the stream can open on another.
  bool detach();
  // False if the peer had no credit, or after its end.
  bool receive(const Encoded& message, bool gzipped);
  void receive_end();
  void receive_credit(std::uint32_t bytes);
  // Sends what other threads have written.
  void flush();
  void finish(Status outcome);

 private:
  struct Waiter {
    Want want;
    std::function<void()> resume;
    asio::any_io_executor executor;
  };

  bool ready(Want want) const;
  bool count_held(std::size_t unread, std::size_t unwritten);
  bool may_send_now() const;
  void flush_soon();
  void flush_locked();
  void wake(bool all = false);

  EventLoop& loop_;
  const End end_;
  const std::size_t own_limit_;
  std::function<void()> on_abort_;
  std::function<bool(std::size_t)> on_held_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  int blocked_threads_ = 0;  // That have not been woken.
  std::list<Waiter> waiters_;
  std::optional<Status> outcome_;
  StreamOutlet* outlet_ = nullptr;
  std::uint64_t id_ = 0;
  bool flush_posted_ = false;

  std::deque<StoredMessage> inbox_;
  std::size_t unread_ = 0;
  std::int64_t peer_credit_ = kWindow;
  std::int64_t read_bytes_ = 0;  // Not yet given back as credit.
  bool peer_ended_ = false;
  bool gzipped_ = false;

  std::vector<std::pair<Buffer, std::optional<bool>>> outbox_;
  std::optional<bool> gzip_;
  std::int64_t credit_ = 0;
  std::size_t unwritten_ = 0;  // Of the message that waits for credit.
  std::size_t peer_limit_ = 0;
  bool written_ = false;
  bool closed_ = false;
  bool end_sent_ = false;
};

}  // namespace detail
}  // namespace roost
