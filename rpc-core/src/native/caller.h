#pragma once

#include "native/courier.h"
#include "wire/call_table.h"
#include "wire/oneway_credit.h"

namespace roost::native {

// The half of a connection that makes calls.
class Caller {
 public:
  Caller(Link& link, Courier& courier) : link_(link), courier_(courier), next_id_(link.first_own_id()) {}

  void start(detail::OutboundCall& call, TimePoint now);
  void abandon(detail::OutboundCall& call, bool tell_peer);

  void on_response(const wire::Frame& frame);
  void on_stream_frame(const wire::Frame& frame);
  void on_oneway_credit(const wire::Frame& frame);
  void on_ping_answer(const wire::Frame& frame) { confirmed_oneway_ = std::max(confirmed_oneway_, frame.id); }
  void on_progress();

  // Fails the calls that have not been queued for sending.
  void fail_waiting(const Error& reason);
  // Fails every call, saying of each whether its request can have reached the peer.
  void fail_all(const Error& reason);

  bool idle() const {
    return open_.empty() && waiting_.empty() && waiting_large_.empty() && waiting_oneway_.empty();
  }
  // True if the peer has taken every oneway call that was written. Otherwise, asks it to say when it has.
  // Closing before that could lose them, since a reset discards what is still on its way.
  bool confirm_oneways();
  bool has_unwritten_oneways() const { return !unwritten_oneways_.empty(); }

 private:
  Status check(const detail::OutboundCall& call) const;
  detail::CallQueue& queue_for(const detail::OutboundCall& call);
  bool may_send(const detail::OutboundCall& call) const;
  void complete_written_oneways();
  void send(detail::OutboundCall& call, TimePoint now);

  Link& link_;
  Courier& courier_;

  wire::CallId next_id_;
  wire::CallTable<detail::OutboundCall> open_;
  // Calls wait here while they could only be queued, so that those that expire are known not to have run.
  detail::CallQueue waiting_;
  detail::CallQueue waiting_large_;
  detail::CallQueue waiting_oneway_;
  wire::CallId last_large_ = 0;
  wire::OnewayCredit oneway_credit_;

  struct Unwritten {
    wire::CallId id;
    std::optional<std::uint64_t> end_offset;  // Not known while it is in the backlog.
  };
  std::vector<Unwritten> unwritten_oneways_;
  // These three count the calls that are written, asked about and confirmed.
  wire::CallId written_oneway_ = 0;
  wire::CallId asked_oneway_ = 0;
  wire::CallId confirmed_oneway_ = 0;
};

}  // namespace roost::native
