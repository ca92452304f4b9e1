#include "native/link.h"

namespace roost::native {
namespace {

using wire::FrameType;

// A batch leaves early at either size, or when it has taken this long, so that the peer works on it while we
// make the next.
constexpr unsigned kCallsPerBatch = 128;
constexpr std::size_t kBytesPerBatch = std::size_t{64} << 10;
constexpr Duration kTimePerBatch = std::chrono::microseconds(200);
constexpr unsigned kCallsPerLookAtTheClock = 8;

}  // namespace

Link::Link(Hookup& hookup)
    : Conduit(hookup),
      own_instance_(hookup.instance),
      features_(hookup.sink.takes_calls() ? wire::feature::kAll
                                          : wire::feature::kAll & ~wire::feature::kReverseCalls),
      keepalive_(settings().ping_after, settings().ping_timeout) {}

void Link::on_start() {
  if (side() == Side::dialer) send_hello();
}

void Link::send_hello() {
  const std::string body =
      wire::hello_body({features_, static_cast<std::uint32_t>(settings().max_message_size), own_instance_});
  send(wire::Frame{FrameType::hello, side() == Side::acceptor ? wire::flag::kAnswer : std::uint8_t{0}, 0,
                   body});
}

void Link::take_input(std::size_t count) {
  decoder_.commit(count);
  if (count == 0) decoder_.release();
  if (!decoder_.joining()) joining_since_ = input_arrival();
}

// It may stop between any two frames, since one read can ask for any amount of work.
bool Link::deliver_input() {
  batch_due_ = last_heard() + kTimePerBatch;
  bool exhausted = false;
  while (!exhausted && reading() && !stalled()) {
    const wire::Frame* frame = decoder_.next();
    exhausted = frame == nullptr;
    if (!exhausted) handle(*frame);
  }
  if (!decoder_.violation().empty()) reject(decoder_.violation());
  decoder_.release();
  return exhausted;
}

void Link::handle(const wire::Frame& frame) {
  if (frame.type == FrameType::close) {
    return end(transport_error(fmt::format("the peer closed it: {}", frame.body)),
               is_open() ? Ending::orderly : Ending::broken);
  }
  if (handshaking()) return handle_hello(frame);
  if (frame.type == FrameType::ping && !frame.has(wire::flag::kAnswer)) {
    unsent_answers_ = owed() + wire::kHeaderSize;
    return send(wire::Frame{FrameType::ping, wire::flag::kAnswer, frame.id, {}});
  }
  if (events() != nullptr && frame.type != FrameType::ping) events()->read(last_heard());
  on_frame(frame);
  if (frame.whole != nullptr || !decoder_.joining()) joining_since_ = input_arrival();
}

void Link::handle_hello(const wire::Frame& frame) {
  if (frame.type != FrameType::hello) {
    return reject(fmt::format("{} frame before HELLO", to_string(frame.type)));
  }
  // Only the acceptor's hello is an answer, which exposes a peer that echoes and a socket joined to itself.
  if (frame.has(wire::flag::kAnswer) != (side() == Side::dialer)) return reject("HELLO from the wrong side");
  const auto hello = wire::read_hello(frame);
  if (!hello) return reject("malformed HELLO frame");
  if (side() == Side::acceptor) send_hello();
  peer_message_limit_ = hello->max_message_size;
  peer_instance_ = hello->instance;
  features_ &= hello->features;
  decoder_.allow(features_, settings().max_message_size);
  outbox_.allow_chunks(has(wire::feature::kChunks));
  establish();
  if (is_open()) on_timer();
}

std::uint64_t Link::send(const wire::Parcel& parcel) {
  const bool was_empty = output().empty();
  if (was_empty) unflushed_frames_ = 0;
  const std::size_t owed_before = owed();
  const std::size_t size = outbox_.add(parcel);
  const std::uint64_t end_offset = output().queued();
  unsent_answers_ = is_own(parcel.id) ? owed_before : owed_before + wire::kHeaderSize + size;
  if (parcel.type != FrameType::message) ++unflushed_frames_;
  if (events() != nullptr) events()->wrote();
  if (settings().linger != Duration::zero() && side() == Side::dialer &&
      outbox_.unsent() < settings().linger_bytes) {
    if (was_empty) linger_.start(loop().timers(), loop().now() + settings().linger);
    hold_output(linger_.pending());
    if (linger_.pending()) return end_offset;
  }
  if (outbox_.has_backlog()) settle_later();
  frame_queued();
  return end_offset;
}

void Link::send(const wire::Frame& frame) {
  wire::write_frame(output(), frame);
  frame_queued();
}

TimePoint Link::probe() {
  if (is_open() && std::exchange(heard_before_probe_, last_heard()) != last_heard()) {
    send(wire::Frame{FrameType::ping, 0, 0, {}});
  }
  return last_heard();
}

void Link::cancel(wire::CallId id) {
  outbox_.drop(id);
  settle_later();
  send(wire::Frame{FrameType::cancel, 0, id, {}});
}

void Link::stop_lingering() {
  if (linger_.pending()) release_output();
}

void Link::release_output() {
  linger_.cancel();
  hold_output(false);
  settle_later();
}

bool Link::batch_is_overdue() {
  if (unflushed_frames_ == 0 || unflushed_frames_ % kCallsPerLookAtTheClock != 0) return false;
  const TimePoint now = loop().now();
  if (now < batch_due_) return false;
  batch_due_ = now + kTimePerBatch;
  return true;
}

void Link::frame_queued() {
  stop_lingering();
  if (unflushed_frames_ >= kCallsPerBatch || output().size() >= kBytesPerBatch || batch_is_overdue()) {
    return write_output();
  }
  if (!delivering()) settle_later();
}

// One chunk a turn, so that the loop reads, and small frames go, in between.
void Link::on_progress() {
  if (!reading() || congested() || linger_.pending() || !outbox_.has_backlog()) return;
  outbox_.advance();
  write_output();
  settle_later();
}

void Link::on_timer() {
  const TimePoint now = loop().now();
  keepalive_.heard(last_heard());
  const auto action = keepalive_.check(now);
  if (action == wire::Keepalive::Action::give_up && !paused()) {
    const Error dead = transport_error(
        fmt::format("the peer did not answer a ping within {}", format_duration(settings().ping_timeout)));
    loop().log().warn("{}", dead.message());
    return end(dead, Ending::broken);
  }
  // During a pause the peer's answers and pings go unread, so it is shown that this end lives.
  if (action != wire::Keepalive::Action::wait) send(wire::Frame{FrameType::ping, 0, 0, {}});
  if (action != wire::Keepalive::Action::wait && paused()) keepalive_.heard(now);
  set_timer(keepalive_.wake_at(now));
}

void Link::say_goodbye(const Error& reason) {
  send(wire::Frame{FrameType::close, 0, 0, std::string_view(reason.message()).substr(0, wire::kLongestText)});
}

void Link::on_shut(const Error& /*reason*/) {
  linger_.cancel();
  outbox_.clear();
}

}  // namespace roost::native
