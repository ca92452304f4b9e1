#pragma once

#include <memory>

#include "io/byte_stream.h"
#include "io/event_loop.h"
#include "roost/call/connection_settings.h"
#include "wire/frame_decoder.h"
#include "wire/keepalive.h"

namespace roost::native {

// Carries frames over a stream: the handshake, batched writes, pings and closing. It knows nothing of
// calls, which a subclass adds. For its loop's thread only.
class Link : public ByteStream::Waiter, public std::enable_shared_from_this<Link> {
 public:
  enum class Side { dialer, acceptor };

  // Starts the handshake. No hook is called before this returns.
  void open(TimePoint handshake_deadline);

  // Write one whole frame to `output`, then call `frame_queued`. Neither calls a hook.
  WriteQueue& output() { return output_; }
  void frame_queued();
  void send(const wire::Frame& frame);

  // True while the peer is not taking what is queued, so that more would only wait. See `on_room`.
  bool congested() const { return blocked_ || broken_; }

  EventLoop& loop() const { return loop_; }
  const ConnectionSettings& settings() const { return settings_; }
  const Endpoint& remote_address() const { return stream_->remote(); }
  std::size_t peer_message_limit() const { return peer_message_limit_; }
  // When the frame being delivered was read.
  TimePoint arrival() const { return arrival_; }

  // Closes for a breach of the protocol, with one log line that names it.
  void reject(std::string_view violation);

 protected:
  Link(EventLoop& loop, std::unique_ptr<ByteStream> stream, Side side, const ConnectionSettings& settings);

  bool is_open() const { return state_ == State::open; }
  // Tells the peer `reason`, if that needs no wait, and closes.
  void shut(const Error& reason);
  // Closes once the output has been written, and never inside this call.
  void shut_when_flushed(const Error& reason);
  Error transport_error(std::string_view what) const;

  virtual void on_open() = 0;
  virtual void on_frame(const wire::Frame& frame) = 0;
  virtual void on_room() = 0;
  virtual void on_shut(const Error& reason) = 0;

 private:
  enum class State { handshaking, open, closed };

  void on_readable() override;
  void on_writable() override;
  void await_input();
  bool read();
  void deliver();
  // Then no frame is taken until `on_writable`.
  bool overfull() const { return blocked_ && output_.size() > most_unsent_; }
  void handle(const wire::Frame& frame);
  void handle_hello(const wire::Frame& frame);
  void send_hello();
  void flush();
  void settle_later();
  void settle();
  void on_timer();
  void end(const Error& reason);

  EventLoop& loop_;
  const ConnectionSettings& settings_;
  std::unique_ptr<ByteStream> stream_;
  Side side_;
  State state_ = State::handshaking;
  std::size_t peer_message_limit_ = 0;

  wire::FrameDecoder decoder_;
  TimePoint arrival_;
  bool awaiting_input_ = false;
  bool delivering_ = false;  // A flush will follow the frames being delivered.

  WriteQueue output_;
  std::size_t most_unsent_;
  unsigned unflushed_frames_ = 0;
  bool settle_posted_ = false;
  bool blocked_ = false;         // Waiting for the stream to take more.
  std::error_code broken_;       // A write has failed.
  std::optional<Error> ending_;  // Why the link closes once flushed.

  wire::Keepalive keepalive_;
  Timer timer_{[this] { on_timer(); }};
};

}  // namespace roost::native
