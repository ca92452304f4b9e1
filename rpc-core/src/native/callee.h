#pragma once

#include <functional>

#include "native/courier.h"
#include "wire/call_table.h"
#include "wire/oneway_credit.h"

namespace roost::native {

// The half of a connection that receives calls.
class Callee final : public detail::Responder {
 public:
  // `on_idle` is called when the last running call has been answered.
  Callee(Link& link, Courier& courier, detail::CallSink& sink, std::function<void()> on_idle)
      : link_(link), courier_(courier), sink_(sink), on_idle_(std::move(on_idle)) {}

  void on_request(const wire::Frame& frame);
  bool holds_oneway(wire::CallId id) const { return !oneway_costs_.empty() && oneway_costs_.contains(id); }
  void on_cancel(const wire::Frame& frame);
  void on_stream_frame(const wire::Frame& frame);
  void abandon_all();
  bool idle() const { return running_.empty(); }

  void respond(std::uint64_t id, const Result<Buffer>& outcome, const detail::Extras* extras) override;
  detail::StreamOutlet* outlet() override { return &courier_; }
  const std::shared_ptr<Remote>& remote() const override { return link_.far_end(); }

 private:
  [[gnu::cold]] void send_failure(wire::CallId id, const Error& error, const detail::Extras* extras);
  void return_oneway_credit();
  void end_oneway(wire::CallId id, const Result<Buffer>& outcome);

  Link& link_;
  Courier& courier_;
  detail::CallSink& sink_;
  std::function<void()> on_idle_;

  // Only the calls whose handlers have suspended, so one that answers at once never touches it.
  wire::CallTable<detail::InboundCall> running_;

  wire::CallId accepting_oneway_ = 0;
  std::size_t accepting_cost_ = 0;
  boost::unordered_flat_map<wire::CallId, std::size_t> oneway_costs_;  // Of those that are running.
  wire::OnewayLedger oneway_ledger_;
};

}  // namespace roost::native
