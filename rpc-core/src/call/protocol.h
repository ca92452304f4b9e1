#pragma once

#include <any>
#include <cstdint>
#include <memory>

#include "roost/call/context.h"
#include "roost/call/outbound_call.h"
#include "roost/call/stream_core.h"

namespace google::protobuf {
class MethodDescriptor;
}

// What a protocol provides to servers and clients. A protocol only translates: it never runs a handler,
// keeps a deadline or retries. Everything here is for the connection's loop.
namespace roost::detail {

// Error texts are cut to this.
inline constexpr std::size_t kLongestErrorText = 4096;

// What an HTTP GET is translated to, as pages.proto describes them.
inline constexpr std::string_view kPagesInterface = "roost.v1.Pages";
inline constexpr std::string_view kProbesInterface = "roost.v1.Probes";

// `what` is in the plural.
inline Error native_only(std::string_view what) {
  return unimplemented(fmt::format("{} need the Roost protocol, and cannot go over gRPC or HTTP", what));
}

inline Error second_request() { return unimplemented("the method takes one request, and a second has come"); }

// A call that a handler is still working on.
class InboundCall {
 public:
  // Its Responder must not be used again. Unless the call is oneway, nobody wants it to go on.
  virtual void abandon() = 0;
  // Null unless it is a stream.
  virtual StreamCore* open_stream() = 0;
  // What goes ahead of a stream's first reply, once that has been written. It has not been checked.
  virtual const Metadata& metadata_for_head() = 0;

 protected:
  ~InboundCall() = default;
};

// Takes the outcome of each inbound call, once.
class Responder {
 public:
  virtual void respond(std::uint64_t id, const Result<Buffer>& outcome, const Extras* extras) = 0;
  // Null for a protocol without streams.
  virtual StreamOutlet* outlet() = 0;
  virtual const std::shared_ptr<Remote>& remote() const = 0;

 protected:
  ~Responder() = default;
};

// The views are valid only during `CallSink::accept`.
struct CallRequest {
  std::uint64_t id = 0;
  std::string_view method;
  Shape shape{};  // Any stream is `duplex` here.
  Encoded message;
  Rare<Extras> extras;
  TimePoint arrival;
  Duration timeout{};
  Span caller{};  // Not valid if it sent none.
  // Its caller would not repeat it if it were refused, and its protocol has another way to stop calls.
  bool may_start_in_drain = false;

  std::size_t payload_size() const { return detail::payload_size(message.size(), extras.get()); }
};

// For a protocol whose calls do not say what they are.
struct MethodInfo {
  bool streaming = false;
  const google::protobuf::MethodDescriptor* schema = nullptr;  // Null if this process does not have it.
};

// Where a connection delivers the calls that it receives.
class CallSink {
 public:
  // Returns null if the call has been answered already.
  virtual InboundCall* accept(Responder& responder, const CallRequest& request) = 0;
  // Of a call that the protocol itself has turned away.
  virtual void report_refusal(std::string_view method, const Remote& remote, const Error& error) = 0;
  virtual Result<MethodInfo> describe(std::string_view method) const = 0;
  virtual bool takes_calls() const = 0;

  // For what protocols work out from the schemas that `describe` gives, and so must not keep any longer.
  std::any known_types;

 protected:
  ~CallSink() = default;
};

class Connection {
 public:
  // Must outlive the connection's `on_closed`. Each event comes at most once.
  class Observer {
   public:
    // The handshake is done, and calls may start.
    virtual void on_ready(Connection& /*connection*/) {}
    // The peer is shutting down: no call may start, but those that are open go on.
    virtual void on_draining(Connection& /*connection*/) {}
    // Comes before the open calls are failed, so that their retries avoid this connection.
    virtual void on_closed(Connection& connection, const Error& reason) = 0;

   protected:
    ~Observer() = default;
  };

  virtual ~Connection() = default;

  // May fail the call before returning.
  virtual void start_call(OutboundCall& call, TimePoint now) = 0;
  // Forgets a call that is open here. `tell_peer` asks the other side to stop working on it.
  virtual void abandon_call(OutboundCall& call, bool tell_peer) = 0;
  virtual bool has_calls() const = 0;
  virtual const Endpoint& remote_address() const = 0;
  // When the peer last showed life. It is asked for a new sign, unless it has yet to answer the last request.
  virtual TimePoint probe() = 0;
  // The mark of the server at the other end, or 0 if it has not said.
  virtual std::uint64_t peer_instance() const { return 0; }
  // Sends what lingers. True once the peer is known to have taken every oneway call; until then, ask again.
  virtual bool flush() = 0;

  // Asks the peer to start no more calls, and to close once those that are open have ended.
  virtual void drain() = 0;
  // True from then until the peer has confirmed that no call follows.
  virtual bool drain_pending() const = 0;
  // Closes once it has no calls, and the peer has taken every oneway call.
  virtual void retire() = 0;
  // Closes now. Outbound calls fail with `reason`, and inbound ones are abandoned.
  virtual void close(const Error& reason) = 0;
};

// What every Remote is, underneath.
class RemoteEnd : public Remote {
 public:
  // Only to be compared with the loops of a runtime that is known to be alive.
  virtual const EventLoop* loop() const = 0;
  // Null once it has gone. For its loop.
  virtual std::shared_ptr<Connection> connection() const = 0;
};

}  // namespace roost::detail
