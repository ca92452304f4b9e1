#pragma once

#include "call/protocol.h"
#include "native/link.h"
#include "wire/call_table.h"

namespace roost::native {

// The half of a connection that makes calls.
class Caller {
 public:
  Caller(Link& link, detail::Connection& connection, Link::Side side)
      : link_(link), connection_(connection), next_id_(side == Link::Side::dialer ? 1 : 2) {}

  void start(detail::OutboundCall& call, TimePoint now);
  void abandon(detail::OutboundCall& call, bool tell_peer);
  void on_response(const wire::Frame& frame);
  void on_room();

  // Fails the calls that have not been queued for sending.
  void fail_waiting(const Error& reason) { waiting_.fail(reason); }
  // Fails every call, saying of each whether its request can have reached the peer.
  void fail_all(const Error& reason);

  bool idle() const { return open_.empty() && waiting_.empty(); }

 private:
  void send(detail::OutboundCall& call, TimePoint now);

  Link& link_;
  detail::Connection& connection_;
  wire::CallId next_id_;
  wire::CallTable<detail::OutboundCall> open_;
  // Calls wait here while the link is congested, so that those that expire are known not to have run.
  detail::CallQueue waiting_;
};

}  // namespace roost::native
