#include "native/caller.h"

namespace roost::native {

using detail::OutboundCall;
using detail::Shape;
using wire::FrameType;

namespace {

// With hundreds in flight, a call has left the processor's nearest cache by the time of its reply.
void prefetch(const OutboundCall& call) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kUsualSize = 10 * kLine;  // With its handler and its reply.
  const char* start = static_cast<const char*>(static_cast<const void*>(&call));
  for (std::size_t offset = 0; offset < kUsualSize; offset += kLine) __builtin_prefetch(start + offset, 1);
}

}  // namespace

Status Caller::check(const OutboundCall& call) const {
  const auto lacks = [this](std::string_view what) {
    return unimplemented(fmt::format("{} does not take {}", link_.remote_address(), what));
  };
  if (!link_.is_open()) return link_.transport_error("it is closed");
  if (link_.side() == Side::acceptor && !link_.has(wire::feature::kReverseCalls)) {
    return lacks("calls from servers");
  }
  if (call.shape == Shape::oneway && !link_.has(wire::feature::kOneway)) return lacks("oneway calls");
  if (is_stream(call.shape) && !link_.has(wire::feature::kStreams)) return lacks("streams");
  if (call.method.path().size() > Method::kLongestPath) {
    return invalid_argument("the method's name is too long");
  }
  return detail::check_sizes(call.request.size(), call.extras.get(), link_.peer_message_limit(),
                             "the server's");
}

void Caller::start(OutboundCall& call, TimePoint now) {
  if (const Status possible = check(call); !possible) return call.on_failure(possible.error());
  detail::CallQueue& queue = queue_for(call);
  if (queue.empty() && may_send(call)) return send(call, now);
  queue.push(call);
}

// Each kind waits apart, so that it holds up no other.
detail::CallQueue& Caller::queue_for(const OutboundCall& call) {
  if (call.shape == Shape::oneway) return waiting_oneway_;
  return link_.outbox().is_large(call.payload_size()) ? waiting_large_ : waiting_;
}

bool Caller::may_send(const OutboundCall& call) const {
  if (!link_.has_room_for_calls() || (call.shape == Shape::oneway && !oneway_credit_.any_left())) {
    return false;
  }
  return !link_.outbox().is_large(call.payload_size()) || !link_.outbox().in_backlog(last_large_);
}

void Caller::on_oneway_credit(const wire::Frame& frame) {
  const auto bytes = wire::read_credit(frame);
  if (!bytes) return link_.reject("malformed CREDIT frame");
  oneway_credit_.add(*bytes);
  link_.settle_later();
}

void Caller::complete_written_oneways() {
  const WriteQueue& ready = link_.outbox().ready();
  const TimePoint now = link_.loop().now();
  for (Unwritten oneway : std::exchange(unwritten_oneways_, {})) {
    if (!oneway.end_offset && !link_.outbox().in_backlog(oneway.id)) oneway.end_offset = ready.queued();
    if (!oneway.end_offset || *oneway.end_offset > ready.consumed()) {
      unwritten_oneways_.push_back(oneway);
      continue;
    }
    ++written_oneway_;
    if (OutboundCall* call = open_.take(oneway.id)) {
      call->placement = {};
      call->on_reply({}, now);
    }
  }
}

void Caller::on_progress() {
  if (!unwritten_oneways_.empty()) complete_written_oneways();
  for (detail::CallQueue* queue : {&waiting_, &waiting_oneway_, &waiting_large_}) {
    while (!queue->empty() && may_send(queue->front())) send(queue->pop(), link_.loop().now());
  }
}

void Caller::send(OutboundCall& call, TimePoint now) {
  if (call.deadline <= now) return call.on_failure(deadline_exceeded("timed out before it could be sent"));
  const wire::CallId id = std::exchange(next_id_, next_id_ + 2);
  wire::Parcel parcel{FrameType::request,
                      0,
                      id,
                      wire::Head::request(call.deadline - now, call.span, call.method.path()),
                      &call.request,
                      call.extras.get()};
  if (call.shape == Shape::oneway) [[unlikely]] {
    parcel.flags = wire::flag::kOneway;
  } else if (call.stream != nullptr) [[unlikely]] {
    parcel.flags = wire::flag::kStream;
    parcel.message = nullptr;
  }
  open_.add(id, call);
  link_.count_call(wire::kHeaderSize + call.method.path().size() + call.payload_size());
  call.placement = {&link_, id, courier_.send(parcel)};
  if (link_.outbox().in_backlog(id)) last_large_ = id;
  // A frame cannot be taken back, so it must not linger until its call has expired.
  if (call.deadline - now < 2 * link_.settings().linger) link_.stop_lingering();
  if (call.shape == Shape::oneway) [[unlikely]] {
    oneway_credit_.spend(detail::oneway_cost(call.payload_size()));
    unwritten_oneways_.push_back(
        {id, link_.outbox().in_backlog(id) ? std::nullopt : std::optional(call.placement.end_offset)});
    link_.settle_later();
  }
  if (call.stream == nullptr) return;
  if (call.shape == Shape::reply_stream) {
    courier_.send_message(id, call.request, call.extras ? call.extras->gzip : std::nullopt);
  }
  call.stream->open(courier_, id);
  call.on_stream_open();
}

void Caller::abandon(OutboundCall& call, bool tell_peer) {
  const wire::CallId id = std::exchange(call.placement, {}).id;
  if (open_.take(id) == nullptr || (!tell_peer && !link_.outbox().in_backlog(id))) return;
  // The peer never counts a call that it does not get whole.
  if (call.shape == Shape::oneway && link_.outbox().in_backlog(id)) {
    oneway_credit_.add(detail::oneway_cost(call.payload_size()));
  }
  link_.cancel(id);
}

void Caller::on_response(const wire::Frame& frame) {
  if (const OutboundCall* next = open_.find(frame.id + 2)) prefetch(*next);  // Replies mostly come in order.
  const auto response = wire::read_response(frame);
  if (!response) return link_.reject("malformed RESPONSE frame");
  Contents contents;
  const Status opened = courier_.open(frame, response->rest, "the caller's", contents);
  OutboundCall* call = open_.take(frame.id);
  if (call == nullptr) return;  // It has timed out, been cancelled, or failed with the link.
  call->placement = {};
  call->reply_extras = std::move(contents.extras);
  if (response->code == Code::ok) {
    return opened ? call->on_reply(contents.message(), link_.last_heard())
                  : call->on_failure(opened.error().with_execution(Execution::ran));
  }
  std::string text;
  detail::decode(contents.message(), text);
  call->on_failure(
      Error(response->code, text.substr(0, detail::kLongestErrorText), response->execution, response->cause));
}

void Caller::on_stream_frame(const wire::Frame& frame) {
  const OutboundCall* call = open_.find(frame.id);
  courier_.deliver(frame, call != nullptr ? call->stream : nullptr);
}

void Caller::fail_waiting(const Error& reason) {
  waiting_.fail(reason);
  waiting_large_.fail(reason);
  waiting_oneway_.fail(reason);
}

void Caller::fail_all(const Error& reason) {
  const std::uint64_t sent = link_.outbox().ready().consumed();
  const Error unsent = reason.with_execution(Execution::did_not_run);
  const Error unanswered = reason.with_execution(Execution::may_have_run);
  open_.end_all([&](OutboundCall& call) {
    const auto placement = std::exchange(call.placement, {});
    // A stream's backlog holds its messages, which come after the request that starts its handler.
    const bool held_back = call.stream == nullptr && link_.outbox().in_backlog(placement.id);
    call.on_failure(placement.end_offset <= sent && !held_back ? unanswered : unsent);
  });
  fail_waiting(unsent);
}

bool Caller::confirm_oneways() {
  if (asked_oneway_ < written_oneway_) {
    link_.send(wire::Frame{FrameType::ping, 0, asked_oneway_ = written_oneway_, {}});
  }
  return unwritten_oneways_.empty() && confirmed_oneway_ >= written_oneway_;
}

}  // namespace roost::native
