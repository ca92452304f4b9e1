#pragma once

#include <memory>
#include <optional>

#include "base/write_queue.h"
#include "call/event_reporter.h"
#include "call/hookup.h"
#include "call/intake.h"

namespace roost {

// What a connection does whatever its protocol: reading, writing, back-pressure, events and closing.
// A subclass gives the bytes their meaning. For its loop's thread only.
class Conduit : public detail::Connection,
                public ByteStream::Waiter,
                public std::enable_shared_from_this<Conduit> {
 public:
  // The observer is told nothing before this returns.
  template <class Protocol>
  static std::shared_ptr<detail::Connection> open(Hookup hookup) {
    const std::shared_ptr<Conduit> conduit = std::make_shared<Protocol>(hookup);
    conduit->start(hookup);
    return conduit;
  }

  void close(const Error& reason) final;
  // Closes for a breach of the protocol, with one log line that names it.
  [[gnu::cold]] void reject(std::string_view violation);
  // Makes sure that a write and `on_progress` follow, from a task of their own.
  void settle_later();
  // If the server is short of memory, reads no more until it is not.
  void pause_if_pressed();
  void resume();

  // True while the peer is not taking what is written, so that more would only wait.
  bool congested() const { return blocked_ || failure_.has_value(); }
  // Whether a new call may be queued. A congested connection gives calls half of what it gets through, since
  // streams may keep it congested for ever.
  bool has_room_for_calls() const { return !congested() || call_allowance_ > 0; }
  void count_call(std::size_t bytes) {
    if (congested()) call_allowance_ -= static_cast<std::int64_t>(bytes);
  }
  bool is_open() const { return state_ == State::open; }
  Side side() const { return side_; }
  EventLoop& loop() const { return loop_; }
  const ConnectionSettings& settings() const { return settings_; }
  const std::shared_ptr<Remote>& far_end() const { return remote_; }
  // A protocol that cannot ask takes its peer to be alive.
  TimePoint probe() override { return loop_.now(); }
  TimePoint last_heard() const { return heard_; }
  const Endpoint& remote_address() const final { return stream_->remote(); }
  [[gnu::cold]] Error transport_error(std::string_view what) const;

 protected:
  enum class Ending { orderly, broken };

  explicit Conduit(Hookup& hookup);

  virtual void on_start() = 0;
  // Room for the next read, and how much of it was filled, which may be nothing.
  virtual std::span<char> input_room() = 0;
  virtual void take_input(std::size_t count) = 0;
  // Acts on what has been read. False if it stopped early because it is `stalled` or no longer `reading`.
  virtual bool deliver_input() = 0;
  // The memory of a server's requests and messages that have yet to arrive whole. It is asked at each read.
  virtual std::size_t unfinished_input() const { return 0; }
  // Whether to leave input unread for now.
  virtual bool stalled() const { return false; }
  // Whether it is the peer that unfinished input waits for.
  virtual bool waits_for_peer() const { return !stalled(); }
  // Bytes may have left. It comes at least after each congestion.
  virtual void on_progress() = 0;
  // The bytes of answers that have not left.
  virtual std::size_t owed() const { return output_.size(); }
  virtual void on_timer() {}
  // Queues whatever tells the peer why the connection is closing.
  virtual void say_goodbye(const Error& reason) = 0;
  // Ends the calls. The observer has been told.
  virtual void on_shut(const Error& reason) = 0;

  // Ends the handshake, and its deadline.
  void establish();
  // Once established: when `on_timer` comes next.
  void set_timer(TimePoint due) { timer_.start(loop_.timers(), due); }
  // Writes as much as the stream takes. It calls no hook but `owed`.
  void write_output();
  void hold_output(bool held) { output_held_ = held; }
  // Closes once all has been written and the peer has had time to read it, and never inside this call.
  void close_when_flushed(const Error& reason);
  [[gnu::cold]] void end(const Error& reason, Ending ending);

  bool reading() const { return state_ <= State::open; }
  bool closing_soon() const { return flushed_reason_.has_value(); }
  bool handshaking() const { return state_ == State::handshaking; }
  bool paused() const { return paused_; }
  // A write follows the input that is being delivered.
  bool delivering() const { return delivering_; }
  bool is_too_much(std::size_t unread) const {
    return unread > (budget_ != nullptr && budget_->pressed() ? 0 : settings_.max_unsent_bytes);
  }
  // When the latest input reached this host.
  TimePoint input_arrival() const { return arrival_; }
  // Null unless there is a listener.
  EventReporter* events() const { return events_.get(); }
  WriteQueue& output() { return output_; }
  ByteStream& stream() const { return *stream_; }
  Observer& observer() const { return observer_; }

 private:
  enum class State { handshaking, open, closing, closed };

  void start(const Hookup& hookup);
  void on_readable() final;
  void on_writable() final;
  void await_input();
  bool read();
  void discard_input();
  void deliver();
  void settle();
  void count_unsent();
  void count_unfinished();
  void review_memory_later();
  void review_memory();
  void on_alarm();
  void count_connection(int change);

  EventLoop& loop_;
  const ConnectionSettings& settings_;
  Observer& observer_;
  std::unique_ptr<ByteStream> stream_;
  Side side_;
  State state_ = State::handshaking;
  std::shared_ptr<Remote> remote_;
  std::unique_ptr<EventReporter> events_;
  Timer timer_{[this] { on_alarm(); }};

  TimePoint arrival_;
  TimePoint heard_;
  bool established_ = false;
  bool awaiting_input_ = false;
  bool undelivered_ = false;
  bool delivering_ = false;

  WriteQueue output_;
  std::int64_t call_allowance_ = 0;
  bool output_held_ = false;
  bool settle_posted_ = false;
  bool blocked_ = false;                 // Waiting for the stream to take more.
  std::optional<Error> failure_;         // Of a write.
  std::optional<Error> flushed_reason_;  // Why it closes once flushed.

  MemoryBudget* budget_;
  MemoryBudget::Share unsent_;
  Intake intake_;
  int reviews_without_progress_ = 0;
  bool paused_ = false;
  Timer review_{[this] { review_memory(); }};
};

}  // namespace roost
