#pragma once

#include "call/conduit.h"
#include "wire/frame_decoder.h"
#include "wire/keepalive.h"
#include "wire/outbox.h"

namespace roost::native {

// Carries frames: the handshake, batches, chunks and pings. It knows nothing of calls, which a subclass adds.
class Link : public Conduit {
 public:
  // Neither calls a hook.
  // A call's frame, which may linger. Returns how many bytes must have left for all of it to have.
  std::uint64_t send(const wire::Parcel& parcel);
  // A small frame that passes all that is not yet ready.
  void send(const wire::Frame& frame);
  void stop_lingering();
  TimePoint probe() final;
  std::uint64_t peer_instance() const final { return peer_instance_; }
  // Forgets what a call has yet to send, and tells the peer, which may hold a part of it.
  void cancel(wire::CallId id);

  wire::Outbox& outbox() { return outbox_; }
  // True while the peer has left more answers unread than it may.
  bool owes_too_much() const { return (congested() || outbox_.has_backlog()) && is_too_much(owed()); }
  bool has(std::uint32_t feature) const { return (features_ & feature) != 0; }
  wire::CallId first_own_id() const { return side() == Side::dialer ? 1 : 2; }
  bool is_own(wire::CallId id) const { return id % 2 == first_own_id() % 2; }
  std::size_t peer_message_limit() const { return peer_message_limit_; }
  // When the frame being delivered began to arrive.
  TimePoint arrival(const wire::Frame& frame) const {
    return frame.whole != nullptr ? joining_since_ : input_arrival();
  }

 protected:
  explicit Link(Hookup& hookup);

  virtual void on_frame(const wire::Frame& frame) = 0;
  // A subclass that overrides one must call it too.
  void on_progress() override;
  void on_shut(const Error& reason) override;

 private:
  void on_start() final;
  std::span<char> input_room() final { return decoder_.prepare(); }
  void take_input(std::size_t count) final;
  bool deliver_input() final;
  std::size_t unfinished_input() const final { return decoder_.unfinished(); }
  // Only one side ever stops reading, or each could wait for the other to start.
  bool stalled() const final { return side() == Side::acceptor && (paused() || owes_too_much()); }
  std::size_t owed() const final { return std::min(unsent_answers_, outbox_.unsent()); }
  void on_timer() final;
  void say_goodbye(const Error& reason) final;

  void handle(const wire::Frame& frame);
  void handle_hello(const wire::Frame& frame);
  void send_hello();
  bool batch_is_overdue();
  void frame_queued();
  void release_output();

  std::uint64_t own_instance_;
  std::uint64_t peer_instance_ = 0;
  std::uint32_t features_;
  std::size_t peer_message_limit_ = 0;
  wire::FrameDecoder decoder_;
  TimePoint joining_since_;
  wire::Outbox outbox_{output()};
  std::size_t unsent_answers_ = 0;  // At least the bytes of them that have not left.
  unsigned unflushed_frames_ = 0;
  TimePoint batch_due_;
  Timer linger_{[this] { release_output(); }};
  wire::Keepalive keepalive_;
  std::optional<TimePoint> heard_before_probe_;
};

}  // namespace roost::native
