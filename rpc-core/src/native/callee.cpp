#include "native/callee.h"

#include "roost/call/codec.h"

namespace roost::native {

void Callee::on_request(const wire::Frame& frame) {
  if (sink_ == nullptr) return link_.reject("REQUEST frame uses a feature that was not negotiated");
  const auto request = wire::read_request(frame);
  if (!request) return link_.reject("malformed REQUEST frame");
  if (frame.id <= std::exchange(last_id_, frame.id)) {
    return link_.reject("malformed REQUEST frame: its id does not rise");
  }

  const std::size_t limit = link_.settings().max_message_size;
  if (request->message.size() > limit) {
    return respond(frame.id, detail::message_too_large(request->message.size(), limit, "the server's"));
  }
  const detail::CallRequest call{frame.id, request->method, request->message,
                                 link_.arrival() + request->timeout};
  if (detail::InboundCall* running = sink_->accept(*this, call)) running_.add(frame.id, *running);
}

void Callee::on_cancel(const wire::Frame& frame) {
  if (detail::InboundCall* call = running_.take(frame.id)) call->abandon();
}

void Callee::abandon_all() {
  running_.end_all([](detail::InboundCall& call) { call.abandon(); });
}

void Callee::respond(std::uint64_t id, const Result<Buffer>& outcome) {
  running_.take(id);
  if (!outcome) {
    wire::write_failure(link_.output(), id, outcome.error());
  } else if (outcome->size() > link_.peer_message_limit()) {
    const Error too_large =
        detail::message_too_large(outcome->size(), link_.peer_message_limit(), "the caller's");
    wire::write_failure(link_.output(), id, too_large.with_execution(Execution::ran));
  } else {
    wire::write_reply(link_.output(), id, *outcome);
  }
  link_.frame_queued();
}

}  // namespace roost::native
