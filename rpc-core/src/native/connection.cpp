#include "native/connection.h"

#include "native/callee.h"
#include "native/caller.h"

namespace roost::native {
namespace {

using wire::FrameType;

// Joins the two halves on one link, and routes frames between them.
class NativeConnection final : public Link {
 public:
  explicit NativeConnection(Hookup& hookup)
      : Link(hookup), callee_(*this, courier_, hookup.sink, [this] { close_if_retired(); }) {}

  void start_call(detail::OutboundCall& call, TimePoint now) override {
    if (peer_drain_ != Drain::none) return call.on_failure(peer_is_draining());
    if (paused()) resume();  // Its answer must be read.
    caller_.start(call, now);
  }

  void abandon_call(detail::OutboundCall& call, bool tell_peer) override {
    caller_.abandon(call, tell_peer);
    close_if_retired();
  }

  bool has_calls() const override { return !caller_.idle() || !callee_.idle(); }

  bool flush() override {
    stop_lingering();
    return caller_.confirm_oneways();
  }

  void drain() override {
    if (handshaking()) return close(unavailable("the server is shutting down"));
    if (!is_open() || own_drain_ != Drain::none) return;
    own_drain_ = Drain::announced;
    send(wire::Frame{FrameType::drain, 0, 0, {}});
  }

  bool drain_pending() const override { return is_open() && own_drain_ == Drain::announced; }

  void retire() override {
    retiring_ = true;
    close_if_retired();
  }

 private:
  enum class Drain { none, announced, confirmed };

  void on_frame(const wire::Frame& frame) override {
    const bool ours = is_own(frame.id);
    switch (frame.type) {
      case FrameType::request:
        if (ours || frame.id == 0) return reject("malformed REQUEST frame: its id belongs to the other side");
        callee_.on_request(frame);
        // Not if the handlers that hold the memory may be waiting for answers from this peer.
        if (callee_.holds_oneway(frame.id) && caller_.idle()) pause_if_pressed();
        return;
      case FrameType::response:
        caller_.on_response(frame);
        return close_if_retired();
      case FrameType::credit:
        if (frame.id == 0) return caller_.on_oneway_credit(frame);
        [[fallthrough]];
      case FrameType::message:
        return ours ? caller_.on_stream_frame(frame) : callee_.on_stream_frame(frame);
      case FrameType::cancel:
        if (!ours) callee_.on_cancel(frame);
        return;
      case FrameType::ping:
        caller_.on_ping_answer(frame);
        return close_if_retired();
      case FrameType::drain:
        on_drain(frame);
        return close_if_retired();
      default:
        return reject(fmt::format("unexpected {} frame", to_string(frame.type)));
    }
  }

  void on_drain(const wire::Frame& frame) {
    if (frame.has(wire::flag::kAnswer)) {
      if (own_drain_ == Drain::announced) own_drain_ = Drain::confirmed;
    } else if (peer_drain_ == Drain::none) {
      peer_drain_ = Drain::announced;
      stop_lingering();
      confirm_drain();
      observer().on_draining(*this);
      caller_.fail_waiting(peer_is_draining());
    }
  }

  // The answer promises that no call follows, so it must not pass a oneway call that goes in chunks.
  void confirm_drain() {
    if (peer_drain_ != Drain::announced || caller_.has_unwritten_oneways()) return;
    peer_drain_ = Drain::confirmed;
    send(wire::Frame{FrameType::drain, wire::flag::kAnswer, 0, {}});
  }

  Error peer_is_draining() const {
    return {Code::unavailable, fmt::format("{} is shutting down", remote_address()), Execution::did_not_run,
            Cause::draining};
  }

  void on_progress() override {
    caller_.on_progress();
    confirm_drain();
    close_if_retired();
    Link::on_progress();
  }

  void on_shut(const Error& reason) override {
    caller_.fail_all(reason);
    callee_.abandon_all();
    Link::on_shut(reason);
  }

  void close_if_retired() {
    if (retiring_ && is_open() && !has_calls() && !drain_pending() && !outbox().has_backlog() && flush()) {
      close_when_flushed(transport_error("it was no longer needed"));
    }
  }

  Courier courier_{*this};
  Caller caller_{*this, courier_};
  Callee callee_;
  Drain own_drain_ = Drain::none;
  Drain peer_drain_ = Drain::none;
  bool retiring_ = false;
};

}  // namespace

std::shared_ptr<detail::Connection> open(Hookup hookup) {
  return Conduit::open<NativeConnection>(std::move(hookup));
}

}  // namespace roost::native
