#include "native/link.h"

#include <array>
#include <boost/asio/post.hpp>

namespace roost::native {
namespace {

using wire::FrameType;

// A batch leaves early at either size, so that the peer works on it while we make the next.
constexpr unsigned kCallsPerBatch = 128;
constexpr std::size_t kBytesPerBatch = std::size_t{64} << 10;

}  // namespace

Link::Link(EventLoop& loop, std::unique_ptr<ByteStream> stream, Side side, const ConnectionSettings& settings)
    : loop_(loop),
      settings_(settings),
      stream_(std::move(stream)),
      side_(side),
      keepalive_(settings.ping_after, settings.ping_timeout) {}

void Link::open(TimePoint handshake_deadline, const std::shared_ptr<Remote>& remote) {
  if (settings_.listener) {
    events_ = std::make_unique<EventReporter>(loop_, settings_, side_ == Side::acceptor, remote);
  }
  timer_.start(loop_.timers(), handshake_deadline);
  if (side_ == Side::dialer) send_hello();
  await_input();
}

void Link::send_hello() {
  const std::string body =
      wire::hello_body({wire::feature::kAll, static_cast<std::uint32_t>(settings_.max_message_size)});
  send(wire::Frame{FrameType::hello, side_ == Side::acceptor ? wire::flag::kAnswer : std::uint8_t{0}, 0,
                   body});
}

void Link::on_readable() {
  awaiting_input_ = false;
  if (state_ != State::closed && !stalled()) read();
  await_input();
}

void Link::await_input() {
  if (state_ == State::closed || stalled() || std::exchange(awaiting_input_, true)) return;
  stream_->wait_readable(shared_from_this());
}

bool Link::read() {
  deliver();  // What a stall left behind comes before any end of the stream.
  if (state_ == State::closed || stalled()) return false;
  const ByteStream::Transfer input = stream_->read_some(decoder_.prepare());
  if (input.bytes == 0) {
    decoder_.release();
    if (input.error) end(transport_error(input.error.message()), Ending::broken);
    if (input.end && is_open()) end(transport_error("the peer closed it"), Ending::orderly);
    if (input.end) end(transport_error("the peer closed it in the handshake"), Ending::broken);
    return false;
  }
  decoder_.commit(input.bytes);
  arrival_ = loop_.now();
  keepalive_.heard(arrival_);
  if (!decoder_.joining()) joining_since_ = arrival_;
  undelivered_ = true;
  deliver();
  loop_.worked(arrival_);
  return true;
}

// It may stop between any two frames, since one read can ask for any amount of work.
void Link::deliver() {
  if (!undelivered_) return;
  delivering_ = true;
  while (undelivered_ && state_ != State::closed && !stalled()) {
    const wire::Frame* frame = decoder_.next();
    undelivered_ = frame != nullptr;
    if (undelivered_) handle(*frame);
  }
  delivering_ = false;
  if (!decoder_.violation().empty()) reject(decoder_.violation());
  write_ready();
  decoder_.release();
}

void Link::handle(const wire::Frame& frame) {
  if (frame.type == FrameType::close) {
    return end(transport_error(fmt::format("the peer closed it: {}", frame.body)),
               is_open() ? Ending::orderly : Ending::broken);
  }
  if (state_ == State::handshaking) return handle_hello(frame);
  if (frame.type == FrameType::ping && !frame.has(wire::flag::kAnswer)) {
    unsent_answers_ += wire::kHeaderSize;
    return send(wire::Frame{FrameType::ping, wire::flag::kAnswer, frame.id, {}});
  }
  if (events_ && frame.type != FrameType::ping) events_->read(arrival_);
  on_frame(frame);
  if (frame.whole != nullptr || !decoder_.joining()) joining_since_ = arrival_;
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
  features_ = hello->features & wire::feature::kAll;
  decoder_.allow(features_, settings_.max_message_size);
  outbox_.allow_chunks(has(wire::feature::kChunks));
  state_ = State::open;
  timer_.start(loop_.timers(), keepalive_.wake_at(arrival_));
  if (side_ == Side::acceptor) send_hello();
  if (events_) events_->connected();
  on_open();
}

std::uint64_t Link::send(const wire::Parcel& parcel) {
  const bool was_empty = outbox_.ready().empty();
  const std::size_t size = outbox_.add(parcel);
  const std::uint64_t end_offset = outbox_.ready().queued();
  const bool own_call = parcel.id % 2 == (side_ == Side::dialer ? 1 : 0);
  if (!own_call) unsent_answers_ += wire::kHeaderSize + size;
  if (parcel.type != FrameType::message) ++unflushed_frames_;
  if (events_) events_->wrote();

  if (settings_.linger != Duration::zero() && side_ == Side::dialer &&
      outbox_.unsent() < settings_.linger_bytes) {
    if (was_empty) linger_.start(loop_.timers(), loop_.now() + settings_.linger);
    if (linger_.pending()) return end_offset;
  }
  if (outbox_.has_backlog()) settle_later();
  frame_queued();
  return end_offset;
}

void Link::send(const wire::Frame& frame) {
  wire::write_frame(outbox_.ready(), frame);
  frame_queued();
}

void Link::stop_lingering() {
  if (!linger_.pending()) return;
  linger_.cancel();
  settle_later();
}

void Link::frame_queued() {
  stop_lingering();
  if (unflushed_frames_ >= kCallsPerBatch || outbox_.ready().size() >= kBytesPerBatch) return write_ready();
  if (!delivering_) settle_later();
}

void Link::write_ready() {
  if (linger_.pending()) return;
  unflushed_frames_ = 0;
  WriteQueue& ready = outbox_.ready();
  while (!ready.empty() && !congested() && state_ != State::closed) {
    std::array<std::string_view, ByteStream::kMostParts> parts;
    const Attachment::Part* file = ready.next_file();
    const auto written =
        file != nullptr ? stream_->write_file(*file) : stream_->write_some(ready.peek(parts));
    ready.consume(written.bytes);
    if (written.error || written.end) {
      failure_ = transport_error(written.end ? "an attached file shrank while it was being sent"
                                             : written.error.message());
      settle_later();
    } else if (written.bytes == 0) {
      blocked_ = true;
      stream_->wait_writable(shared_from_this());
    }
  }
  unsent_answers_ = std::min(unsent_answers_, outbox_.unsent());
}

void Link::on_writable() {
  blocked_ = false;
  keepalive_.heard(loop_.now());  // Only the peer's acknowledgements make room.
  settle();
}

void Link::settle_later() {
  if (std::exchange(settle_posted_, true)) return;
  asio::post(loop_.context(), [self = shared_from_this()] {
    self->settle_posted_ = false;
    self->settle();
  });
}

// All that may end calls, and so is kept out of the functions that start them.
void Link::settle() {
  if (state_ == State::closed) return;
  write_ready();
  if (failure_) {
    // The peer may have answered calls, or said why it left, before it went.
    while (read()) continue;
    return end(*failure_, Ending::broken);
  }
  if (flushed_reason_ && outbox_.unsent() == 0) return end(*flushed_reason_, Ending::orderly);
  on_progress();
  // One chunk a turn, so that the loop reads, and small frames go, in between.
  if (state_ != State::closed && !congested() && !linger_.pending() && outbox_.has_backlog()) {
    outbox_.advance();
    write_ready();
    settle_later();
  }
  deliver();
  await_input();
}

void Link::on_timer() {
  const auto alive = shared_from_this();
  read();  // If it is this process that was paused, the peer's answer is waiting unread.
  if (state_ == State::closed) return;
  if (state_ == State::handshaking) return end(transport_error("the handshake timed out"), Ending::broken);

  const TimePoint now = loop_.now();
  const auto action = keepalive_.check(now);
  if (action == wire::Keepalive::Action::give_up) {
    const Error dead = transport_error(
        fmt::format("the peer did not answer a ping within {}", format_duration(settings_.ping_timeout)));
    loop_.log().warn("{}", dead.message());
    return end(dead, Ending::broken);
  }
  if (action == wire::Keepalive::Action::ping) send(wire::Frame{FrameType::ping, 0, 0, {}});

  timer_.start(loop_.timers(), keepalive_.wake_at(now));
}

void Link::reject(std::string_view violation) {
  if (state_ == State::closed) return;
  loop_.log().warn("closing the connection with {}: {}", remote_address(), violation);
  send(wire::Frame{FrameType::close, 0, 0, violation});
  write_ready();
  end(transport_error(violation), Ending::broken);
}

void Link::shut(const Error& reason) {
  if (state_ == State::closed) return;
  send(wire::Frame{FrameType::close, 0, 0, std::string_view(reason.message()).substr(0, wire::kLongestText)});
  write_ready();
  end(reason, Ending::orderly);
}

void Link::shut_when_flushed(const Error& reason) {
  flushed_reason_ = reason;
  stop_lingering();
  settle_later();
}

void Link::end(const Error& reason, Ending ending) {
  if (state_ == State::closed) return;
  const auto alive = shared_from_this();
  state_ = State::closed;
  timer_.cancel();
  stream_->close();
  if (events_) events_->closed(reason.message(), ending == Ending::broken);
  on_shut(reason);
  linger_.cancel();
  outbox_ = wire::Outbox();
}

Error Link::transport_error(std::string_view what) const {
  return {Code::unavailable, fmt::format("the connection with {} ended: {}", remote_address(), what),
          Execution::did_not_run, Cause::transport};
}

}  // namespace roost::native
