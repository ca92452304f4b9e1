#include "call/conduit.h"

#include <array>
#include <boost/asio/post.hpp>

#include "base/exception_text.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

// Closing with input unread resets the connection, which would discard what the peer has yet to receive.
constexpr Duration kTimeToRead = 1s;
// Asking how long input has waited costs a system call, so a busy connection does not.
constexpr Duration kLongPause = 20ms;
constexpr Duration kReviewMemoryEvery = 100ms;
constexpr int kMostReviewsWithoutProgress = 10;

class FarEnd final : public detail::RemoteEnd {
 public:
  FarEnd(EventLoop& loop, const ByteStream& stream, std::weak_ptr<detail::Connection> connection)
      : loop_(loop),
        address_(stream.remote()),
        encrypted_(stream.encrypted()),
        identity_(stream.identity()),
        connection_(std::move(connection)) {}

  const Endpoint& address() const override { return address_; }
  bool encrypted() const override { return encrypted_; }
  const std::vector<std::string>& identity() const override { return identity_; }
  const EventLoop* loop() const override { return &loop_; }
  std::shared_ptr<detail::Connection> connection() const override { return connection_.lock(); }

  void disconnect(std::string reason) override {
    if (connection_.expired()) return;  // Then the loop may be gone too.
    loop_.post([connection = connection_, reason = std::move(reason)] {
      if (const auto open = connection.lock()) open->close(unavailable(reason));
    });
  }

 private:
  EventLoop& loop_;
  Endpoint address_;
  bool encrypted_;
  std::vector<std::string> identity_;
  std::weak_ptr<detail::Connection> connection_;
};

}  // namespace

Conduit::Conduit(Hookup& hookup)
    : loop_(hookup.loop),
      settings_(hookup.settings),
      observer_(hookup.observer),
      stream_(std::move(hookup.stream)),
      side_(hookup.side),
      budget_(hookup.budget),
      unsent_(budget_),
      intake_(hookup.arriving) {}

void Conduit::start(const Hookup& hookup) {
  remote_ = std::make_shared<FarEnd>(loop_, *stream_, weak_from_this());
  if (settings_.listener) {
    events_ = std::make_unique<EventReporter>(loop_, settings_, side_ == Side::acceptor, remote_);
  }
  set_timer(hookup.handshake_deadline);
  on_start();
  if (hookup.refusal) {
    say_goodbye(*hookup.refusal);
    return close_when_flushed(*hookup.refusal);
  }
  take_input(hookup.first_bytes.copy(input_room().data(), hookup.first_bytes.size()));
  await_input();
  if (hookup.first_bytes.empty()) return;
  heard_ = loop_.now();
  arrival_ = heard_ - stream_->input_age();
  undelivered_ = true;
  settle_later();
}

void Conduit::establish() {
  state_ = State::open;
  established_ = true;
  count_connection(1);
  timer_.cancel();
  if (events_) events_->connected();
  observer_.on_ready(*this);
}

void Conduit::count_connection(int change) {
  (side_ == Side::acceptor ? loop_.connections().accepted : loop_.connections().dialled) += change;
}

void Conduit::on_readable() {
  awaiting_input_ = false;
  read();
  await_input();
}

void Conduit::await_input() {
  if (state_ == State::closed || (reading() && stalled()) || std::exchange(awaiting_input_, true)) return;
  stream_->wait_readable(shared_from_this());
}

bool Conduit::read() {
  deliver();  // What a stall left behind comes before any end of the stream.
  if (state_ == State::closing) discard_input();
  if (!reading() || stalled()) return false;
  const ByteStream::Transfer input = stream_->read_some(input_room());
  if (input.bytes == 0) {
    take_input(0);
    if (!input.error.empty()) end(transport_error(input.error), Ending::broken);
    if (input.end && failure_) end(*failure_, Ending::broken);  // The write has taken the socket's error.
    if (input.end && is_open()) end(transport_error("the peer closed it"), Ending::orderly);
    if (input.end) end(transport_error("the peer closed it in the handshake"), Ending::broken);
    return false;
  }
  const TimePoint now = heard_ = loop_.now();
  // If it was this process that stood still, callers may have given up on what it reads now.
  const bool may_be_stale = side_ == Side::acceptor && now - arrival_ > kLongPause;
  arrival_ = may_be_stale ? now - stream_->input_age() : now;
  take_input(input.bytes);
  undelivered_ = true;
  deliver();
  intake_.on_read(input.bytes);
  if (budget_ != nullptr) count_unfinished();
  loop_.worked(input.bytes, now);
  return true;
}

void Conduit::discard_input() {
  Buffer unwanted(std::size_t{64} << 10);
  const ByteStream::Transfer input = stream_->read_some(unwanted.spare());
  if (input.over()) end(*flushed_reason_, Ending::orderly);
}

void Conduit::deliver() {
  if (!undelivered_ || !reading()) return;
  delivering_ = true;
  try {
    undelivered_ = !deliver_input();
  } catch (...) {  // Such as running out of memory. Its callers must not be left waiting.
    end(transport_error(exception_text(std::current_exception())), Ending::broken);
    throw;
  }
  delivering_ = false;
  write_output();
  if (undelivered_ && !stalled()) settle_later();
}

void Conduit::write_output() {
  while (!output_.empty() && !output_held_ && !congested() && reading()) {
    std::array<std::string_view, ByteStream::kMostParts> parts;
    const Attachment::Part* file = output_.next_file();
    const auto written =
        file != nullptr ? stream_->write_file(*file) : stream_->write_some(output_.peek(parts));
    output_.consume(written.bytes);
    if (written.over()) {
      failure_ =
          transport_error(written.end ? "an attached file shrank while it was being sent" : written.error);
      settle_later();
    } else if (written.bytes == 0) {
      blocked_ = true;
      stream_->wait_writable(shared_from_this());
    }
  }
  if (budget_ != nullptr && reading()) count_unsent();
}

void Conduit::on_writable() {
  blocked_ = false;
  heard_ = loop_.now();  // Only the peer's acknowledgements make room.
  settle();
}

void Conduit::settle_later() {
  if (std::exchange(settle_posted_, true)) return;
  loop_.defer([self = shared_from_this()] {
    self->settle_posted_ = false;
    self->settle();
  });
}

// All that may end calls, and so is kept out of the functions that start them.
void Conduit::settle() {
  if (!reading()) return;
  const std::uint64_t written_before = output_.consumed();
  write_output();
  if (output_.consumed() != written_before) loop_.wrote();
  if (failure_) {
    // The peer may have answered calls, or said why it left, before it went.
    while (read()) continue;
    return end(*failure_, Ending::broken);
  }
  call_allowance_ =
      congested() ? call_allowance_ + static_cast<std::int64_t>(output_.consumed() - written_before) / 2 : 0;
  on_progress();
  call_allowance_ = std::min<std::int64_t>(call_allowance_, 0);
  if (reading() && flushed_reason_ && output_.empty()) {
    state_ = State::closing;
    stream_->finish_writing();
    set_timer(loop_.now() + kTimeToRead);
  }
  deliver();
  await_input();
}

void Conduit::count_unsent() {
  const std::size_t bytes = owed();
  if (bytes < unsent_.bytes()) reviews_without_progress_ = 0;
  unsent_.set(bytes);
  if (bytes != 0) review_memory_later();
}

void Conduit::count_unfinished() {
  if (!reading()) return;
  if (!intake_.count(unfinished_input())) {
    return reject("the server is at its limit of memory for messages that are still arriving");
  }
  if (intake_.bytes() != 0) review_memory_later();
}

void Conduit::review_memory_later() {
  if (!review_.pending()) review_.start(loop_.timers(), loop_.now() + kReviewMemoryEvery);
}

void Conduit::pause_if_pressed() {
  if (budget_ == nullptr || !reading() || !budget_->pressed()) return;
  paused_ = true;
  review_memory_later();
}

void Conduit::resume() {
  if (std::exchange(paused_, false)) settle_later();
}

void Conduit::review_memory() {
  const auto alive = shared_from_this();
  if (!budget_->pressed()) {
    paused_ = false;
    settle_later();
  } else if (unsent_.bytes() != 0 && ++reviews_without_progress_ > kMostReviewsWithoutProgress) {
    return reject(
        fmt::format("it leaves {} bytes unread while the server is short of memory", unsent_.bytes()));
  }
  if (paused_ || unsent_.bytes() != 0) review_memory_later();
  if (intake_.bytes() != 0) count_unfinished();
  if (!intake_.review(waits_for_peer())) {
    reject(fmt::format("it leaves {} bytes of a message unfinished while the server is short of memory",
                       intake_.bytes()));
  }
}

void Conduit::on_alarm() {
  const auto alive = shared_from_this();
  const State before = state_;
  read();  // If it is this process that was paused, the peer's answer is waiting unread.
  if (before == State::closing) return end(*flushed_reason_, Ending::orderly);
  if (handshaking()) return end(transport_error("the handshake timed out"), Ending::broken);
  if (is_open()) on_timer();
}

void Conduit::reject(std::string_view violation) {
  if (!reading()) return;
  loop_.log().warn("closing the connection with {}: {}", remote_address(), violation);
  say_goodbye(internal(std::string(violation)));
  write_output();
  end(transport_error(violation), Ending::broken);
}

void Conduit::close(const Error& reason) {
  if (reading()) say_goodbye(reason);
  write_output();
  end(reason, Ending::orderly);
}

void Conduit::close_when_flushed(const Error& reason) {
  if (std::exchange(flushed_reason_, reason)) return;
  settle_later();
}

void Conduit::end(const Error& reason, Ending ending) {
  if (state_ == State::closed) return;
  const auto alive = shared_from_this();
  state_ = State::closed;
  if (established_) count_connection(-1);
  timer_.cancel();
  review_.cancel();
  unsent_.set(0);
  intake_.count(0);
  stream_->close();
  if (events_) events_->closed(reason.message(), ending == Ending::broken);
  observer_.on_closed(*this, reason);
  on_shut(reason);
  output_ = WriteQueue();
}

Error Conduit::transport_error(std::string_view what) const {
  return {Code::unavailable, fmt::format("the connection with {} ended: {}", remote_address(), what),
          Execution::did_not_run, Cause::transport};
}

}  // namespace roost
