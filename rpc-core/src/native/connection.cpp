#include "native/connection.h"

#include "native/callee.h"
#include "native/caller.h"

namespace roost::native {
namespace {

using wire::FrameType;

class NativeRemote final : public detail::RemoteEnd {
 public:
  NativeRemote(EventLoop& loop, Endpoint address, std::weak_ptr<detail::Connection> connection)
      : loop_(loop), address_(std::move(address)), connection_(std::move(connection)) {}

  const Endpoint& address() const override { return address_; }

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
  std::weak_ptr<detail::Connection> connection_;
};

// Joins the two halves on one link, and routes frames between them.
class NativeConnection final : public detail::Connection, public Link {
 public:
  NativeConnection(EventLoop& loop, std::unique_ptr<ByteStream> stream, Side side,
                   const ConnectionSettings& settings, detail::CallSink& sink, Observer& observer)
      : Link(loop, std::move(stream), side, settings),
        observer_(observer),
        caller_(*this, courier_, *this),
        callee_(*this, courier_, sink, [this] { close_if_retired(); }) {}

  void begin(const std::shared_ptr<NativeConnection>& self, TimePoint handshake_deadline) {
    callee_.set_remote(std::make_shared<NativeRemote>(loop(), remote_address(), self));
    open(handshake_deadline, callee_.remote());
  }

  void start_call(detail::OutboundCall& call, TimePoint now) override { caller_.start(call, now); }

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
    if (!is_open()) return shut(unavailable("the server is shutting down"));
    send(wire::Frame{FrameType::drain, 0, 0, {}});
  }

  void retire() override {
    retiring_ = true;
    close_if_retired();
  }

  void close(const Error& reason) override { shut(reason); }

 private:
  void on_open() override { observer_.on_ready(*this); }

  void on_frame(const wire::Frame& frame) override {
    const bool ours = caller_.owns(frame.id);
    switch (frame.type) {
      case FrameType::request:
        return ours || frame.id == 0 ? reject("malformed REQUEST frame: its id belongs to the other side")
                                     : callee_.on_request(frame);
      case FrameType::response:
        caller_.on_response(frame);
        return close_if_retired();
      case FrameType::credit:
        if (frame.id == 0) return caller_.on_oneway_credit(frame);
        [[fallthrough]];
      case FrameType::message:
        return ours ? caller_.on_stream_frame(frame) : callee_.on_stream_frame(frame);
      case FrameType::cancel:
        return callee_.on_cancel(frame);
      case FrameType::ping:
        caller_.on_ping_answer(frame);
        return close_if_retired();
      case FrameType::drain:
        return on_drain(frame);
      default:
        return reject(fmt::format("unexpected {} frame", to_string(frame.type)));
    }
  }

  void on_drain(const wire::Frame& frame) {
    if (frame.has(wire::flag::kAnswer) || std::exchange(peer_draining_, true)) return;
    send(wire::Frame{FrameType::drain, wire::flag::kAnswer, 0, {}});
    observer_.on_draining(*this);
    caller_.fail_waiting(Error(Code::unavailable, fmt::format("{} is shutting down", remote_address()),
                               Execution::did_not_run, Cause::draining));
    close_if_retired();
  }

  void on_progress() override {
    caller_.on_progress();
    close_if_retired();
  }

  void on_shut(const Error& reason) override {
    observer_.on_closed(*this, reason);
    caller_.fail_all(reason);
    callee_.abandon_all();
  }

  void close_if_retired() {
    if (retiring_ && is_open() && !has_calls() && flush()) {
      shut_when_flushed(transport_error("it was no longer needed"));
    }
  }

  Observer& observer_;
  Courier courier_{*this};
  Caller caller_;
  Callee callee_;
  bool peer_draining_ = false;
  bool retiring_ = false;
};

}  // namespace

std::shared_ptr<detail::Connection> serve(EventLoop& loop, std::unique_ptr<ByteStream> stream,
                                          const ConnectionSettings& settings, detail::CallSink& sink,
                                          detail::Connection::Observer& observer) {
  auto connection = std::make_shared<NativeConnection>(loop, std::move(stream), Link::Side::acceptor,
                                                       settings, sink, observer);
  connection->begin(connection, loop.now() + settings.connect_timeout);
  return connection;
}

std::shared_ptr<detail::Connection> connect(EventLoop& loop, std::unique_ptr<ByteStream> stream,
                                            const ConnectionSettings& settings, detail::CallSink& sink,
                                            detail::Connection::Observer& observer,
                                            TimePoint handshake_deadline) {
  auto connection = std::make_shared<NativeConnection>(loop, std::move(stream), Link::Side::dialer, settings,
                                                       sink, observer);
  connection->begin(connection, handshake_deadline);
  return connection;
}

}  // namespace roost::native
