#include "native/callee.h"

namespace roost::native {
using detail::Shape;
using wire::FrameType;

void Callee::on_request(const wire::Frame& frame) {
  if (link_.side() == Side::dialer && !link_.has(wire::feature::kReverseCalls)) {
    return link_.reject("REQUEST frame uses a feature that was not negotiated");
  }
  const auto request = wire::read_request(frame);
  const bool oneway = frame.has(wire::flag::kOneway);
  const bool stream = frame.has(wire::flag::kStream);
  if (!request || request->method.size() > Method::kLongestPath || (oneway && stream)) {
    return link_.reject("malformed REQUEST frame");
  }
  if (running_.find(frame.id) != nullptr) return link_.reject("malformed REQUEST frame: its id is in use");

  Contents contents;
  Status acceptable = courier_.open(frame, request->rest, "the server's", contents);
  if (!link_.is_open()) return;
  const Shape unstreamed = oneway ? Shape::oneway : Shape::unary;
  const detail::CallRequest call{frame.id,
                                 request->method,
                                 stream ? Shape::duplex : unstreamed,
                                 contents.message(),
                                 std::move(contents.extras),
                                 link_.arrival(frame),
                                 request->timeout,
                                 request->span};
  if (oneway) [[unlikely]] {
    accepting_oneway_ = frame.id;
    accepting_cost_ = detail::oneway_cost(call.payload_size());
    if (!oneway_ledger_.arrived(accepting_cost_)) return link_.reject("oneway REQUEST frame without credit");
  } else if (link_.side() == Side::dialer && link_.owes_too_much()) {
    acceptable = Error(Code::resource_exhausted, "the caller has left too many replies unread",
                       Execution::did_not_run, Cause::overloaded);
  }
  if (!acceptable) {
    sink_.report_refusal(call.method, *remote(), acceptable.error());
    return respond(frame.id, acceptable.error(), nullptr);
  }
  detail::InboundCall* running = sink_.accept(*this, call);
  if (running == nullptr) return;
  running_.add(frame.id, *running);
  if (std::exchange(accepting_oneway_, 0) == 0) return;
  oneway_costs_[frame.id] = accepting_cost_;
  return_oneway_credit();
}

void Callee::on_cancel(const wire::Frame& frame) {
  if (holds_oneway(frame.id)) return;
  if (detail::InboundCall* call = running_.take(frame.id)) call->abandon();
  if (link_.outbox().in_backlog(frame.id)) link_.cancel(frame.id);
  if (idle()) on_idle_();
}

void Callee::on_stream_frame(const wire::Frame& frame) {
  detail::InboundCall* call = running_.find(frame.id);
  courier_.deliver(frame, call != nullptr ? call->open_stream() : nullptr);
}

void Callee::abandon_all() {
  running_.end_all([](detail::InboundCall& call) { call.abandon(); });
}

void Callee::respond(std::uint64_t id, const Result<Buffer>& outcome, const detail::Extras* extras) {
  const bool suspended = running_.take(id) != nullptr;
  if (id == accepting_oneway_ || (suspended && holds_oneway(id))) [[unlikely]] {
    end_oneway(id, outcome);
  } else if (!outcome) {
    send_failure(id, outcome.error(), extras);
  } else if (const Status fits =
                 detail::check_sizes(outcome->size(), extras, link_.peer_message_limit(), "the caller's");
             !fits) {
    send_failure(id, fits.error().with_execution(Execution::ran), nullptr);
  } else {
    courier_.send({FrameType::response, 0, id, wire::Head::response(), &*outcome, extras});
  }
  if (suspended && idle()) on_idle_();
}

void Callee::send_failure(wire::CallId id, const Error& error, const detail::Extras* extras) {
  const std::size_t longest = std::min(detail::kLongestErrorText, link_.peer_message_limit());
  const Buffer text = Buffer::copy_of(std::string_view(error.message()).substr(0, longest));
  const detail::Extras metadata_only{extras != nullptr ? extras->metadata : Metadata(), {}};
  link_.send(wire::Parcel{FrameType::response, 0, id,
                          wire::Head::response(error.code(), error.execution(), error.cause()), &text,
                          &metadata_only});
}

void Callee::return_oneway_credit() {
  if (const std::uint32_t due = oneway_ledger_.take_due(); due != 0) courier_.send_credit(0, due);
}

// The log is the only place where a oneway call's failure can show.
void Callee::end_oneway(wire::CallId id, const Result<Buffer>& outcome) {
  if (id == accepting_oneway_) {
    accepting_oneway_ = 0;
    oneway_ledger_.finished(accepting_cost_);
  } else {
    oneway_ledger_.finished(oneway_costs_.at(id));
    oneway_costs_.erase(id);
  }
  return_oneway_credit();
  if (!outcome) {
    link_.loop().log().warn("a oneway call from {} failed: {}", link_.remote_address(), outcome.error());
  }
}

}  // namespace roost::native
