#pragma once

#include "call/protocol.h"

namespace roost::detail {

// Fills in, for a protocol in which a server cannot call its client, the half of a Connection that calls.
template <class Base>
class ServingOnly : public Base {
 public:
  using Base::Base;

  void start_call(OutboundCall& call, TimePoint /*now*/) final {
    call.on_failure(native_only("calls from servers"));
  }
  void abandon_call(OutboundCall& /*call*/, bool /*tell_peer*/) final {}
  bool flush() final { return true; }
  bool drain_pending() const final { return false; }
  void retire() final { this->drain(); }
};

}  // namespace roost::detail
