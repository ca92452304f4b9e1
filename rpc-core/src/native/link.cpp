#include "native/link.h"

#include <array>
#include <boost/asio/post.hpp>

namespace roost::native {
namespace {

using wire::FrameType;

// A batch leaves early at either size, so that the peer works on it while we make the next.
constexpr unsigned kFramesPerBatch = 64;
constexpr std::size_t kBytesPerBatch = std::size_t{64} << 10;

// The optional parts of the protocol that this implementation offers.
constexpr std::uint32_t kFeatures = 0;

}  // namespace

Link::Link(EventLoop& loop, std::unique_ptr<ByteStream> stream, Side side, const ConnectionSettings& settings)
    : loop_(loop),
      settings_(settings),
      stream_(std::move(stream)),
      side_(side),
      // A caller's own requests never stop it reading, or both ends could wait for the other to read.
      most_unsent_(
          settings.max_unsent_bytes +
          (side == Side::dialer ? settings.max_message_size + wire::kLargestEnvelope + kBytesPerBatch : 0)),
      keepalive_(settings.ping_after, settings.ping_timeout) {}

void Link::open(TimePoint handshake_deadline) {
  timer_.start(loop_.timers(), handshake_deadline);
  if (side_ == Side::dialer) send_hello();
  await_input();
}

void Link::send_hello() {
  wire::write_hello(output_, {kFeatures, static_cast<std::uint32_t>(settings_.max_message_size)},
                    side_ == Side::acceptor);
  frame_queued();
}

void Link::on_readable() {
  awaiting_input_ = false;
  if (state_ != State::closed && !overfull()) read();
  await_input();
}

void Link::await_input() {
  if (state_ == State::closed || overfull() || std::exchange(awaiting_input_, true)) return;
  stream_->wait_readable(shared_from_this());
}

bool Link::read() {
  const ByteStream::Transfer input = stream_->read_some(decoder_.prepare());
  if (input.bytes == 0) {
    decoder_.release();
    if (input.error) end(transport_error(input.error.message()));
    if (input.end) {
      end(transport_error(is_open() ? "the peer closed it" : "the peer closed it in the handshake"));
    }
    return false;
  }
  decoder_.commit(input.bytes);
  arrival_ = loop_.now();
  keepalive_.heard(arrival_);
  deliver();
  loop_.worked(arrival_);
  return true;
}

// It stops between frames when the output is overfull, since one read may ask for any amount of replies.
void Link::deliver() {
  delivering_ = true;
  while (state_ != State::closed && !overfull()) {
    const auto frame = decoder_.next();
    if (!frame) break;
    handle(*frame);
  }
  delivering_ = false;
  if (!decoder_.violation().empty()) reject(decoder_.violation());
  flush();
  decoder_.release();
}

void Link::handle(const wire::Frame& frame) {
  if (frame.type == FrameType::close) {
    return end(transport_error(fmt::format("the peer closed it: {}", frame.body)));
  }
  if (state_ == State::handshaking) return handle_hello(frame);
  if (frame.type != FrameType::ping) return on_frame(frame);
  if (!frame.has(wire::flag::kAnswer)) send({FrameType::ping, wire::flag::kAnswer, frame.id, {}});
}

void Link::handle_hello(const wire::Frame& frame) {
  if (frame.type != FrameType::hello) {
    return reject(fmt::format("{} frame before HELLO", to_string(frame.type)));
  }
  // Only the acceptor's hello is an answer, which exposes a peer that echoes and a socket joined to itself.
  if (frame.has(wire::flag::kAnswer) != (side_ == Side::dialer)) return reject("HELLO from the wrong side");
  const auto hello = wire::read_hello(frame);
  if (!hello) return reject("malformed HELLO frame");

  peer_message_limit_ = hello->max_message_size;
  decoder_.allow(hello->features & kFeatures, settings_.max_message_size);
  state_ = State::open;
  timer_.start(loop_.timers(), keepalive_.wake_at(arrival_));
  if (side_ == Side::acceptor) send_hello();
  on_open();
}

void Link::send(const wire::Frame& frame) {
  wire::write_frame(output_, frame);
  frame_queued();
}

void Link::frame_queued() {
  if (++unflushed_frames_ >= kFramesPerBatch || output_.size() >= kBytesPerBatch) return flush();
  if (!delivering_) settle_later();
}

void Link::flush() {
  unflushed_frames_ = 0;
  while (!output_.empty() && !congested() && state_ != State::closed) {
    std::array<std::string_view, ByteStream::kMostParts> parts;
    const ByteStream::Transfer written = stream_->write_some(output_.peek(parts));
    output_.consume(written.bytes);
    broken_ = written.error;
    blocked_ = written.bytes == 0 && !broken_;
    if (blocked_) stream_->wait_writable(shared_from_this());
    if (broken_) settle_later();
  }
}

void Link::on_writable() {
  if (state_ == State::closed) return;
  blocked_ = false;
  keepalive_.heard(loop_.now());  // Only the peer's acknowledgements make room.
  settle();
  if (state_ == State::closed) return;
  deliver();
  await_input();
  if (state_ != State::closed && !congested()) on_room();
}

void Link::settle_later() {
  if (std::exchange(settle_posted_, true)) return;
  asio::post(loop_.context(), [self = shared_from_this()] {
    self->settle_posted_ = false;
    self->settle();
  });
}

// Flushes, and closes if that is due. Closing ends calls, so it is kept out of the functions that start them.
void Link::settle() {
  flush();
  if (broken_) {
    // The peer may have answered calls, or said why it left, before it went.
    while (state_ != State::closed && read()) continue;
    end(transport_error(broken_.message()));
  } else if (ending_ && output_.empty()) {
    end(*ending_);
  }
}

void Link::on_timer() {
  const auto alive = shared_from_this();
  // If it is this process that was paused, the peer's answer is waiting unread.
  if (!overfull()) read();
  if (state_ == State::closed) return;
  if (state_ == State::handshaking) return end(transport_error("the handshake timed out"));

  const TimePoint now = loop_.now();
  const auto action = keepalive_.check(now);
  if (action == wire::Keepalive::Action::give_up) {
    const Error dead = transport_error(
        fmt::format("the peer did not answer a ping within {}", format_duration(settings_.ping_timeout)));
    loop_.log().warn("{}", dead.message());
    return end(dead);
  }
  if (action == wire::Keepalive::Action::ping) send({FrameType::ping, 0, 0, {}});
  timer_.start(loop_.timers(), keepalive_.wake_at(now));
}

void Link::reject(std::string_view violation) {
  if (state_ == State::closed) return;
  loop_.log().warn("closing the connection with {}: {}", remote_address(), violation);
  send({FrameType::close, 0, 0, violation});
  flush();
  end(transport_error(violation));
}

void Link::shut(const Error& reason) {
  if (state_ == State::closed) return;
  send({FrameType::close, 0, 0, std::string_view(reason.message()).substr(0, wire::kLongestText)});
  flush();
  end(reason);
}

void Link::shut_when_flushed(const Error& reason) {
  ending_ = reason;
  settle_later();
}

void Link::end(const Error& reason) {
  if (state_ == State::closed) return;
  const auto alive = shared_from_this();
  state_ = State::closed;
  timer_.cancel();
  stream_->close();
  on_shut(reason);
  output_ = WriteQueue();
}

Error Link::transport_error(std::string_view what) const {
  return {Code::unavailable, fmt::format("the connection with {} ended: {}", remote_address(), what),
          Execution::did_not_run, Cause::transport};
}

}  // namespace roost::native
