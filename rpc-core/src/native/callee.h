#pragma once

#include <functional>

#include "native/courier.h"
#include "wire/call_table.h"

namespace roost::native {

// The half of a connection that receives calls.
class Callee final : public detail::Responder {
 public:
  // `on_idle` is called when the last running call has been answered.
  Callee(Link& link, Courier& courier, detail::CallSink& sink, std::function<void()> on_idle)
      : link_(link), courier_(courier), sink_(sink), on_idle_(std::move(on_idle)) {}

  void set_remote(std::shared_ptr<Remote> remote) { remote_ = std::move(remote); }
  void on_request(const wire::Frame& frame);
  void on_cancel(const wire::Frame& frame);
  void on_stream_frame(const wire::Frame& frame);
  void abandon_all();
  bool idle() const { return running_.empty(); }

  void respond(std::uint64_t id, const Result<Buffer>& outcome, const detail::Extras* extras) override;
  detail::StreamOutlet& outlet() override { return courier_; }
  const std::shared_ptr<Remote>& remote() const override { return remote_; }

 private:
  void send_failure(wire::CallId id, const Error& error, const detail::Extras* extras);
  void end_oneway(wire::CallId id, const Result<Buffer>& outcome);

  Link& link_;
  Courier& courier_;
  detail::CallSink& sink_;
  std::function<void()> on_idle_;
  std::shared_ptr<Remote> remote_;
  // Only the calls whose handlers have suspended, so one that answers at once never touches it.
  wire::CallTable<detail::InboundCall> running_;

  wire::CallId accepting_oneway_ = 0;
  std::int64_t accepting_cost_ = 0;
  boost::unordered_flat_map<wire::CallId, std::int64_t> oneway_costs_;  // Of those that are running.
  std::int64_t peer_credit_ = wire::kOnewayWindow;
  std::int64_t freed_credit_ = 0;  // Not yet given back.
  TimePoint next_complaint_;
};

}  // namespace roost::native
