#include "native/connection.h"

#include "native/callee.h"
#include "native/caller.h"

namespace roost::native {
namespace {

using wire::FrameType;

class RemoteEnd final : public Remote {
 public:
  RemoteEnd(EventLoop& loop, Endpoint address, std::weak_ptr<detail::Connection> connection)
      : loop_(loop), address_(std::move(address)), connection_(std::move(connection)) {}

  const Endpoint& address() const override { return address_; }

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
                   const ConnectionSettings& settings, detail::CallSink* sink, Observer& observer)
      : Link(loop, std::move(stream), side, settings),
        observer_(observer),
        caller_(*this, *this, side),
        callee_(*this, sink) {}

  void set_remote(std::shared_ptr<Remote> remote) { callee_.set_remote(std::move(remote)); }

  void start_call(detail::OutboundCall& call, TimePoint now) override { caller_.start(call, now); }

  void abandon_call(detail::OutboundCall& call, bool tell_peer) override {
    caller_.abandon(call, tell_peer);
    close_if_retired();
  }

  bool has_calls() const override { return !caller_.idle(); }

  void drain() override {
    if (!is_open()) return shut(unavailable("the server is shutting down"));
    send({FrameType::drain, 0, 0, {}});
  }

  void retire() override {
    retiring_ = true;
    close_if_retired();
  }

  void close(const Error& reason) override { shut(reason); }

 private:
  void on_open() override { observer_.on_ready(*this); }

  void on_frame(const wire::Frame& frame) override {
    switch (frame.type) {
      case FrameType::request:
        return callee_.on_request(frame);
      case FrameType::response:
        caller_.on_response(frame);
        return close_if_retired();
      case FrameType::cancel:
        return callee_.on_cancel(frame);
      case FrameType::drain:
        return on_drain(frame);
      default:
        return reject(fmt::format("unexpected {} frame", to_string(frame.type)));
    }
  }

  void on_drain(const wire::Frame& frame) {
    if (frame.has(wire::flag::kAnswer) || std::exchange(peer_draining_, true)) return;
    send({FrameType::drain, wire::flag::kAnswer, 0, {}});
    observer_.on_draining(*this);
    caller_.fail_waiting(Error(Code::unavailable, fmt::format("{} is shutting down", remote_address()),
                               Execution::did_not_run, Cause::draining));
    close_if_retired();
  }

  void on_room() override {
    caller_.on_room();
    close_if_retired();
  }

  void on_shut(const Error& reason) override {
    observer_.on_closed(*this, reason);
    caller_.fail_all(reason);
    callee_.abandon_all();
  }

  void close_if_retired() {
    if (retiring_ && caller_.idle()) shut_when_flushed(transport_error("it was no longer needed"));
  }

  Observer& observer_;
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
                                                       settings, &sink, observer);
  connection->set_remote(std::make_shared<RemoteEnd>(loop, connection->remote_address(), connection));
  connection->open(loop.now() + settings.connect_timeout);
  return connection;
}

std::shared_ptr<detail::Connection> connect(EventLoop& loop, std::unique_ptr<ByteStream> stream,
                                            const ConnectionSettings& settings, TimePoint handshake_deadline,
                                            detail::Connection::Observer& observer) {
  auto connection = std::make_shared<NativeConnection>(loop, std::move(stream), Link::Side::dialer, settings,
                                                       nullptr, observer);
  connection->open(handshake_deadline);
  return connection;
}

}  // namespace roost::native
