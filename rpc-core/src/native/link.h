#pragma once

#include <memory>

#include "call/event_reporter.h"
#include "io/byte_stream.h"
#include "wire/frame_decoder.h"
#include "wire/keepalive.h"
#include "wire/outbox.h"

namespace roost::native {

// Carries frames over a stream: the handshake, batched writes, back-pressure, pings and closing. It knows
// nothing of calls, which a subclass adds. For its loop's thread only.
class Link : public ByteStream::Waiter, public std::enable_shared_from_this<Link> {
 public:
  enum class Side { dialer, acceptor };

  // Starts the handshake. No hook is called before this returns.
  void open(TimePoint handshake_deadline, const std::shared_ptr<Remote>& remote);

  // None of these calls a hook.

  // A call's frame, which may linger. Returns how many bytes must have left for all of it to have.
  std::uint64_t send(const wire::Parcel& parcel);
  // A small frame that passes all that is not yet ready.
  void send(const wire::Frame& frame);
  void stop_lingering();
  // Makes sure that `on_progress` follows.
  void settle_later();

  wire::Outbox& outbox() { return outbox_; }

  // True while the peer is not taking what is ready, so that more would only wait.
  bool congested() const { return blocked_ || failure_.has_value(); }
  // True while the peer has left more answers unread than it may.
  bool owes_too_much() const {
    return unsent_answers_ > settings_.max_unsent_bytes && (blocked_ || outbox_.has_backlog());
  }
  bool is_open() const { return state_ == State::open; }
  bool has(std::uint32_t feature) const { return (features_ & feature) != 0; }
  Side side() const { return side_; }
  EventLoop& loop() const { return loop_; }
  const ConnectionSettings& settings() const { return settings_; }
  const Endpoint& remote_address() const { return stream_->remote(); }
  std::size_t peer_message_limit() const { return peer_message_limit_; }
  // When the frame being delivered began to arrive.
  TimePoint arrival(const wire::Frame& frame) const {
    return frame.whole != nullptr ? joining_since_ : arrival_;
  }
  Error transport_error(std::string_view what) const;

  // Closes for a breach of the protocol, with one log line that names it.
  void reject(std::string_view violation);

 protected:
  Link(EventLoop& loop, std::unique_ptr<ByteStream> stream, Side side, const ConnectionSettings& settings);

  // Tells the peer `reason`, if that needs no wait, and closes.
  void shut(const Error& reason);
  // Closes once all has been written, and never inside this call.
  void shut_when_flushed(const Error& reason);

  virtual void on_open() = 0;
  virtual void on_frame(const wire::Frame& frame) = 0;
  // Bytes may have left. It comes at least after each congestion and each chunk.
  virtual void on_progress() = 0;
  virtual void on_shut(const Error& reason) = 0;

 private:
  enum class State { handshaking, open, closed };
  enum class Ending { orderly, broken };

  void on_readable() override;
  void on_writable() override;
  // Only one side ever stops reading, or each could wait for the other to start.
  bool stalled() const { return side_ == Side::acceptor && owes_too_much(); }
  void await_input();
  bool read();
  void deliver();
  void handle(const wire::Frame& frame);
  void handle_hello(const wire::Frame& frame);
  void send_hello();
  void frame_queued();
  void write_ready();
  void settle();
  void on_timer();
  void end(const Error& reason, Ending ending);

  EventLoop& loop_;
  const ConnectionSettings& settings_;
  std::unique_ptr<ByteStream> stream_;
  Side side_;
  State state_ = State::handshaking;
  std::uint32_t features_ = 0;
  std::size_t peer_message_limit_ = 0;
  std::unique_ptr<EventReporter> events_;

  wire::FrameDecoder decoder_;
  TimePoint arrival_;
  TimePoint joining_since_;
  bool awaiting_input_ = false;
  bool undelivered_ = false;  // The decoder may hold whole frames.
  bool delivering_ = false;   // A flush will follow the frames being delivered.

  wire::Outbox outbox_;
  std::size_t unsent_answers_ = 0;  // At least the bytes of them that have not left.
  unsigned unflushed_frames_ = 0;
  bool settle_posted_ = false;
  bool blocked_ = false;                 // Waiting for the stream to take more.
  std::optional<Error> failure_;         // Of a write.
  std::optional<Error> flushed_reason_;  // Why the link closes once flushed.
  Timer linger_{[this] { settle_later(); }};

  wire::Keepalive keepalive_;
  Timer timer_{[this] { on_timer(); }};
};

}  // namespace roost::native
