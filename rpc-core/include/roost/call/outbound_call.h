#pragma once

#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <string_view>

#include "roost/base/buffer.h"
#include "roost/base/metadata.h"
#include "roost/base/time.h"
#include "roost/call/codec.h"
#include "roost/call/method.h"

namespace roost::detail {

class Connection;
class StreamCore;

// A call as a connection sees it. It is in one place at a time: on a CallQueue, where it has not been
// sent, or open on a connection. Whoever holds it lets go of it before calling `on_reply` or `on_failure`.
class OutboundCall
    : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  // Set by the connection while the call is open on it.
  struct Placement {
    Connection* connection = nullptr;
    std::uint64_t id = 0;
    std::uint64_t end_offset = 0;  // The handler cannot have run unless this many bytes have left.
  };

  OutboundCall(const OutboundCall&) = delete;
  OutboundCall& operator=(const OutboundCall&) = delete;

  // The bytes are valid only during the call. They are empty for a stream, and for a oneway call once
  // written.
  virtual void on_reply(const Encoded& message, TimePoint now) = 0;
  [[gnu::cold]] virtual void on_failure(const Error& error) = 0;
  virtual void on_stream_open() = 0;

  std::size_t payload_size() const { return detail::payload_size(request.size(), extras.get()); }

  Method method;
  Shape shape;
  Buffer request;  // Of a stream, only if it is the only one.
  Rare<Extras> extras;
  Rare<Extras> reply_extras;  // Set by the connection before it ends the call.
  StreamCore* stream = nullptr;
  TimePoint deadline;
  Span span;
  std::uint64_t only_instance = 0;  // If set, a server with another mark must not get it.
  Placement placement;

 protected:
  OutboundCall(Method called, Shape how) : method(called), shape(how) {}
  ~OutboundCall() = default;
};

// Calls that wait to be sent. A call that ends while waiting unlinks itself.
class CallQueue {
 public:
  bool empty() const { return calls_.empty(); }
  void push(OutboundCall& call) { calls_.push_back(call); }

  OutboundCall& front() { return calls_.front(); }
  OutboundCall& back() { return calls_.back(); }
  OutboundCall& pop() {
    OutboundCall& call = calls_.front();
    calls_.pop_front();
    return call;
  }

  // Passes on each call that is queued now. `take` may queue calls again, or end others.
  void drain(auto take) {
    CallQueue batch;
    batch.calls_.swap(calls_);
    while (!batch.empty()) take(batch.pop());
  }

  void fail(const Error& error) {
    drain([error](OutboundCall& call) { call.on_failure(error); });
  }

 private:
  boost::intrusive::list<OutboundCall, boost::intrusive::constant_time_size<false>> calls_;
};

}  // namespace roost::detail
