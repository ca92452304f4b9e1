#include "native/caller.h"

#include "roost/call/codec.h"

namespace roost::native {

using detail::OutboundCall;

void Caller::start(OutboundCall& call, TimePoint now) {
  if (call.request.size() > link_.peer_message_limit()) {
    return call.on_failure(
        detail::message_too_large(call.request.size(), link_.peer_message_limit(), "the server's"));
  }
  if (link_.congested() || !waiting_.empty()) return waiting_.push(call);
  send(call, now);
}

void Caller::on_room() {
  while (!waiting_.empty() && !link_.congested()) send(waiting_.pop(), link_.loop().now());
}

void Caller::send(OutboundCall& call, TimePoint now) {
  const Duration remaining = call.deadline - now;
  if (remaining <= Duration::zero()) {
    return call.on_failure(deadline_exceeded("timed out before it could be sent"));
  }
  const wire::CallId id = std::exchange(next_id_, next_id_ + 2);
  wire::write_request(link_.output(), id, remaining, call.method.path(), call.request);
  call.placement = {&connection_, id, link_.output().queued()};
  open_.add(id, call);
  link_.frame_queued();
}

void Caller::abandon(OutboundCall& call, bool tell_peer) {
  const wire::CallId id = std::exchange(call.placement, {}).id;
  if (open_.take(id) != nullptr && tell_peer) link_.send({wire::FrameType::cancel, 0, id, {}});
}

void Caller::on_response(const wire::Frame& frame) {
  const auto response = wire::read_response(frame);
  if (!response) return link_.reject("malformed RESPONSE frame");
  OutboundCall* call = open_.take(frame.id);
  if (call == nullptr) return;  // It has timed out or been cancelled.
  call->placement = {};
  if (response->code == Code::ok) return call->on_reply(response->message);
  call->on_failure(Error(response->code, std::string(response->message.substr(0, wire::kLongestText)),
                         response->execution, response->cause));
}

void Caller::fail_all(const Error& reason) {
  const std::uint64_t sent = link_.output().consumed();
  const Error unsent = reason.with_execution(Execution::did_not_run);
  const Error unanswered = reason.with_execution(Execution::may_have_run);
  open_.end_all([&](OutboundCall& call) {
    call.on_failure(std::exchange(call.placement, {}).end_offset <= sent ? unanswered : unsent);
  });
  waiting_.fail(unsent);
}

}  // namespace roost::native
