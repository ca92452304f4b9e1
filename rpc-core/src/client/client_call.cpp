#include "roost/client/client_call.h"

#include <boost/asio/post.hpp>

#include "base/exception_text.h"
#include "call/error_details.h"
#include "client/channel.h"
#include "roost/call/interceptor.h"

namespace roost::detail {
namespace {

Error runtime_stopped() { return cancelled("the runtime has stopped"); }

// A loop's next call takes over the reference of its last, so that calls write to no count that loops share.
thread_local std::shared_ptr<Channel> spare_reference;

std::shared_ptr<Channel> reference_to(const std::shared_ptr<Channel>& channel) {
  if (spare_reference == channel) return std::move(spare_reference);
  return channel;
}

}  // namespace

std::size_t PreparedCall::message_limit(const std::shared_ptr<Channel>& channel) {
  if (!channel) throw Exception(failed_precondition("a call was made on a client that was moved from"));
  return channel->hub().connection_settings().max_message_size;
}

PreparedCall::PreparedCall(Result<Buffer>&& request, const std::shared_ptr<Channel>& channel, Method method,
                           Shape shape, const CallOptions& options)
    : inputs_(new Inputs{{}, reference_to(channel), method, shape, options, std::move(request)}) {}

// The inputs' memory goes back at once, so that the next call finds it in the processor's cache.
ClientCall::ClientCall(PreparedCall&& call)
    : OutboundCall(call.inputs_->method, call.inputs_->shape),
      channel_(std::move(call.inputs_->channel)),
      options_(std::move(call.inputs_->options)),
      loop_(&channel_->loop_for_this_thread()) {
  extras = std::move(options_.extras_);
  if (Result<Buffer>& encoded = call.inputs_->request) {
    request = std::move(*encoded);
  } else {
    error_ = encoded.error();
  }
  call.inputs_.reset();
}

ClientCall::~ClientCall() {
  if (EventLoop::current() != nullptr) spare_reference.swap(channel_);
}

bool ClientCall::starts_on(const asio::any_io_executor& executor) const {
  return loop_ == EventLoop::current() && executor == loop_->executor();
}

void ClientCall::start() {
  started_ = loop_->now();
  deadline =
      options_.deadline(started_, is_stream(shape) ? kLongestWait : channel_->hub().settings().call_timeout);
  const bool forked = channel_->hub().loops().inherited();
  if (!forked && loop_ == EventLoop::current() && !loop_->stopping()) [[likely]] {
    starting_ = true;
    begin(started_);
    starting_ = false;
  } else if (forked || !loop_->post([this] { arrive(); })) {
    const Error why =
        forked ? failed_precondition("a client cannot be used in a forked child: make a new runtime")
               : runtime_stopped();
    error_ = why.with_call({std::string(method.path())});
    finished_ = true;
    complete(Where::inside_start);
  }
}

// In this order: whoever sees no arrival after the deadline knows that the call will find itself expired.
void ClientCall::arrive() {
  arrived_ = true;
  if (blocks_) loop_->count_waiting(1);
  begin(loop_->now());
}

void ClientCall::begin(TimePoint now) {
  lane_ = &channel_->lane(*loop_);
  if (shape == Shape::oneway) lane_->pool().oneway_began();
  if (meter_ = lane_->meter_of(method); meter_ != nullptr) meter_->begin();
  span = loop_->span_under(options_.lineage_ ? options_.lineage_->span : Span());
  if (error_) return fail(*error_);
  if (extras || options_.lineage_ || !channel_->interceptors().empty()) {
    if (const Status ready = prepare_extras(); !ready) return fail(ready.error());
  }
  if (options_.lineage_) {
    const std::stop_token& stop = options_.lineage_->stop;
    if (stop.stop_requested()) return fail(cancelled("cancelled before it began"));
    on_stop_.emplace(stop, Cancel{this});
  }
  if (is_stream(shape)) [[unlikely]] {
    limit_opening(now);
    return route(now);
  }
  timer_.start(loop_->timers(), deadline);
  if (lane_->take_permit(*this)) return on_permit(now);
  awaiting_permit_ = true;
  if (meter_ != nullptr) meter_->queue(1);
}

void ClientCall::on_permit(TimePoint now) {
  if (std::exchange(awaiting_permit_, false) && meter_ != nullptr) meter_->queue(-1);
  has_permit_ = true;
  lane_->retry_budget().add_call();
  route(now);
}

void ClientCall::limit_opening(TimePoint from) {
  timer_.start(loop_->timers(), std::min(deadline, from + channel_->hub().settings().call_timeout));
}

void ClientCall::on_stream_open() { timer_.start(loop_->timers(), deadline); }

Status ClientCall::prepare_extras() {
  adopt_given_span();
  if (const Status passed = run_before_interceptors(); !passed) {
    return Error(passed.error().code(), passed.error().message());
  }
  adopt_given_span();
  const Lineage* lineage = options_.lineage_.get();
  if (lineage != nullptr && !lineage->trace_state.empty() && lineage->span.trace == span.trace &&
      !(extras && extras->metadata.get(Span::kStateHeader))) {
    extras.unshare().metadata.add(Span::kStateHeader, lineage->trace_state);
  }
  return extras ? check_sendable(*extras, message_limit()) : Status();
}

// Tracing libraries put the span that they have made for a call into its metadata.
void ClientCall::adopt_given_span() {
  const auto header = extras ? extras->metadata.get(Span::kHeader) : std::nullopt;
  if (!header) return;
  span = Span::parse(*header).value_or(span);
  extras.unshare().metadata.erase(Span::kHeader);
}

Status ClientCall::run_before_interceptors() {
  if (channel_->interceptors().empty()) return {};
  Metadata added;
  Metadata& metadata = extras ? extras.unshare().metadata : added;
  Status passed;
  try {
    while (passed && interceptors_entered_ < channel_->interceptors().size()) {
      passed = channel_->interceptors()[interceptors_entered_++]->before(
          {method, started_, deadline, metadata, span});
    }
  } catch (...) {
    passed = internal("an interceptor threw: " + exception_text(std::current_exception()));
  }
  if (!added.empty()) extras.unshare().metadata = std::move(added);
  return passed;
}

void ClientCall::run_after_interceptors(std::span<const Attempt> attempts, std::string_view provider) {
  Metadata sent = extras ? extras->metadata : Metadata();
  const Status status = outcome();
  while (interceptors_entered_ > 0) {
    try {
      channel_->interceptors()[--interceptors_entered_]->after(
          {method, started_, deadline, sent, span, attempts, provider}, status);
    } catch (...) {
      loop_->log().error("an interceptor threw after {}: {}", method.path(),
                         exception_text(std::current_exception()));
    }
  }
}

Status ClientCall::outcome() const {
  Status status = error_ ? Status(*error_) : Status();
  set_extras(status, reply_extras);
  return status;
}

void ClientCall::route(TimePoint now) {
  attempt_started_ = now;
  Lane& lane = *lane_;
  lane.refresh();
  if (lane.pool().stopped()) return fail(runtime_stopped());
  if (const RemoteEnd* remote = channel_->remote()) [[unlikely]] {
    if (const auto connection = remote->connection()) return connection->start_call(*this, now);
    return fail(Error(Code::unavailable, fmt::format("{} is no longer connected", remote->address()),
                      Execution::did_not_run, Cause::transport));
  }
  if (!lane.known()) return lane.pool().await_providers(*this);

  const Result<Member*> picked = pick(now);
  if (!picked) return give_up(picked.error());
  member_ = *picked;
  only_instance = member_->only_instance;
  // Only a first attempt sits out a back-off, or a call would wait for each dead provider in turn.
  const bool patient = attempts_.empty() || error_->cause() == Cause::draining;
  lane.peer_of(*member_).submit(*this, now, patient);
}

Result<Member*> ClientCall::pick(TimePoint now) {
  const std::string_view key = extras ? std::string_view(extras->key) : std::string_view();
  Member* member = nullptr;
  try {
    member = lane_->router().pick({key, attempts_}, now);
    if (member == nullptr && error_ && error_->cause() == Cause::draining) {
      member = lane_->router().pick({key}, now);
    }
  } catch (...) {
    return internal("the selector failed: " + exception_text(std::current_exception()));
  }
  if (member != nullptr) return member;
  return error_ ? *error_ : lane_->why_empty();
}

void ClientCall::on_reply(const Encoded& message, TimePoint now) {
  if (!parse(message)) {
    return on_failure(Error(Code::internal, "the reply is not a valid message of its type", Execution::ran));
  }
  error_.reset();
  // Before the router is told, which may be the end of the member.
  if (interceptors_entered_ != 0) [[unlikely]] {
    run_after_interceptors(attempts_, member_ != nullptr ? std::string_view(member_->name) : "");
  }
  if (member_ != nullptr && shape == Shape::oneway) {
    lane_->router().written(*member_, attempt_started_, now);
  } else if (member_ != nullptr) {
    lane_->router().succeeded(*member_, shape == Shape::unary ? method.path() : "", attempt_started_, now);
  }
  finish(now);
}

void ClientCall::on_failure(const Error& error) {
  if (member_ == nullptr) return fail(error);
  const TimePoint now = loop_->now();
  Router& router = lane_->router();
  attempts_.push_back(
      {member_->name, error.code(), error.execution(), error.message(), now - attempt_started_});
  router.failed(*std::exchange(member_, nullptr), error, attempt_started_, now);
  // A stream's messages are gone once written or read.
  const RetryCase failed{error,
                         method.idempotent() && stream == nullptr,
                         stream == nullptr || stream->detach(),
                         router.has_other(attempts_),
                         attempts_.size(),
                         retries_used_,
                         channel_->hub().settings().retries,
                         deadline - now};
  const RetryDecision decision = decide_retry(failed, lane_->retry_budget(), loop_->random(), now);
  attempts_.back().retried = decision.retry;
  attempts_.back().why = decision.why;
  if (decision.retry && meter_ != nullptr) meter_->retry();
  decision.retry ? retry(error, decision.wait, now) : give_up(error);
}

void ClientCall::retry(const Error& error, std::optional<Duration> wait, TimePoint now) {
  error_ = error;
  reply_extras.reset();
  if (wait) {
    ++retries_used_;
    awaiting_retry_ = true;
    lane_->pool().hold(*this);
    return timer_.start(loop_->timers(), now + *wait);
  }
  stream != nullptr ? limit_opening(now) : timer_.start(loop_->timers(), deadline);
  route(now);
}

void ClientCall::on_timer() {
  if (!std::exchange(awaiting_retry_, false)) return interrupt(Code::deadline_exceeded);
  unlink();
  retry(Error(*error_), std::nullopt, loop_->now());
}

// That the last of them would not connect says less than why there are none.
void ClientCall::give_up(const Error& error) {
  const bool turned_away = error.execution() == Execution::did_not_run &&
                           (error.cause() == Cause::transport || error.cause() == Cause::draining);
  if (turned_away && lane_->router().deserted()) return fail(lane_->why_empty());
  fail(reply_extras ? unpack_details(error, reply_extras->metadata) : error);
}

void ClientCall::cancel() {
  hold();
  const bool posted = loop_->post([this] {
    if (!finished_) interrupt(Code::cancelled);
    release();
  });
  if (!posted) release();
}

// Ends the call from wherever it is waiting.
void ClientCall::interrupt(Code code) {
  const bool sent = placement.connection != nullptr;
  // The server has the deadline too, so only a cancellation is news to it.
  if (sent) placement.connection->abandon_call(*this, code == Code::cancelled);
  unlink();

  const bool unrouted =
      !sent && member_ == nullptr && !awaiting_permit_ && !awaiting_retry_ && channel_->remote() == nullptr;
  const Error error(code,
                    fmt::format("{} after {}, {}", code == Code::cancelled ? "cancelled" : "timed out",
                                format_duration(loop_->now() - started_), describe_wait(sent)),
                    sent ? Execution::may_have_run : Execution::did_not_run,
                    unrouted && code != Code::cancelled ? Cause::registry_unreachable : Cause::other);
  on_failure(error);
}

std::string ClientCall::describe_wait(bool sent) const {
  if (awaiting_permit_) return "waiting behind the client's cap on calls or bytes in flight";
  if (awaiting_retry_) return "waiting to be retried";
  if (member_ == nullptr && channel_->remote() == nullptr) {
    return "waiting for the list of providers " + channel_->source();
  }
  const std::string name = member_ != nullptr ? member_->name : channel_->remote()->address().to_string();
  return fmt::format("{} {}", sent ? "with no reply from" : "before it could be sent to", name);
}

void ClientCall::fail(const Error& error) {
  const bool earlier_may_have_run =
      error.execution() == Execution::did_not_run &&
      std::any_of(attempts_.begin(), attempts_.end(),
                  [](const Attempt& attempt) { return attempt.execution != Execution::did_not_run; });
  const bool inherited = options_.lineage_ && deadline == options_.latest_;
  error_ = (earlier_may_have_run ? error.with_execution(Execution::may_have_run) : error)
               .with_call({std::string(method.path()), attempts_, inherited ? options_.lineage_->method : ""})
               .with_trace(span.trace);
  if (awaiting_permit_ && meter_ != nullptr) meter_->queue(-1);
  if (interceptors_entered_ != 0) {
    run_after_interceptors(attempts_, attempts_.empty() ? "" : std::string_view(attempts_.back().address));
  }
  finish(loop_->now());
}

void ClientCall::finish(TimePoint now) {
  finished_ = true;
  if (meter_ != nullptr) {
    meter_->end(error_ ? error_->code() : Code::ok);
    if (stream == nullptr) meter_->time(now - started_);
  }
  timer_.cancel();
  on_stop_.reset();
  if (blocks_) loop_->count_waiting(-1);
  if (stream != nullptr) stream->detach();
  if (shape == Shape::oneway) lane_->pool().oneway_ended();
  if (has_permit_) lane_->return_permit(*this);
  lane_->admit_waiting();
  // A caller may hold a lock that its callback takes, or start its next call from there.
  if (starting_) return asio::post(loop_->context(), [this] { complete(Where::on_loop); });
  // A callback's exception must not unwind through the connection that other calls share.
  const EventLoop& loop = *loop_;
  try {
    complete(Where::on_loop);
  } catch (...) {
    loop.log().error("the callback of a call threw: {}", exception_text(std::current_exception()));
  }
}

void ClientCall::release() {
  if (holders_.load(std::memory_order_acquire) == 1 ||
      holders_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    destroy();
  }
}

}  // namespace roost::detail
