#include "roost/client/client_call.h"

#include <boost/asio/post.hpp>

#include "base/exception_text.h"
#include "client/channel.h"
#include "policy/failover.h"

namespace roost::detail {
namespace {

Error runtime_stopped() { return cancelled("the runtime has stopped"); }

}  // namespace

PreparedCall::PreparedCall(std::shared_ptr<Channel> channel, Method method, const CallOptions& options,
                           const Message& request)
    : channel_(std::move(channel)),
      method_(method),
      options_(options),
      request_(channel_ ? encode(request, channel_->hub().connection_settings().max_message_size)
                        : throw Exception(
                              failed_precondition("a call was made on a client that was moved from"))) {}

ClientCall::ClientCall(PreparedCall call)
    : OutboundCall(call.method_),
      channel_(std::move(call.channel_)),
      options_(call.options_),
      loop_(&channel_->hub().loops().for_this_thread()) {
  if (call.request_) {
    request = std::move(*call.request_);
  } else {
    error_ = call.request_.error();
  }
}

bool ClientCall::starts_on(const asio::any_io_executor& executor) const {
  return loop_ == EventLoop::current() && executor == loop_->executor();
}

void ClientCall::start() {
  attempt_started_ = started_ = loop_->now();
  deadline = options_.deadline(started_, channel_->hub().settings().call_timeout);
  if (loop_ == EventLoop::current() && !loop_->stopping()) {
    starting_ = true;
    begin(started_);
    starting_ = false;
  } else if (!loop_->post([this] { arrive(); })) {
    error_ = runtime_stopped().with_call(method.path(), {});
    finished_ = true;
    complete(Where::inside_start);
  }
}

// In this order: whoever sees no arrival after the deadline knows that the call will find itself expired.
void ClientCall::arrive() {
  arrived_ = true;
  begin(loop_->now());
}

void ClientCall::begin(TimePoint now) {
  if (error_) return fail(*error_);
  timer_.start(loop_->timers(), deadline);
  route(now);
}

void ClientCall::route(TimePoint now) {
  Lane& lane = channel_->lane(*loop_);
  if (lane.pool().stopped()) return fail(runtime_stopped());
  if (!lane.known()) return lane.pool().await_providers(*this);

  peer_ = lane.pick([this](const Peer& peer) { return !tried(peer); }, now);
  if (peer_ == nullptr) return fail(error_ ? *error_ : lane.why_empty());
  // Only a first attempt sits out a back-off, or a call would wait for each dead provider in turn.
  peer_->submit(*this, now, attempts_.empty());
}

bool ClientCall::tried(const Peer& peer) const {
  return std::any_of(attempts_.begin(), attempts_.end(),
                     [&peer](const Attempt& attempt) { return attempt.address == peer.name(); });
}

void ClientCall::on_reply(std::string_view message) {
  if (!parse(message)) {
    return on_failure(Error(Code::internal, "the reply is not a valid message of its type", Execution::ran));
  }
  error_.reset();
  finish();
}

void ClientCall::on_failure(const Error& error) {
  record_attempt(error);
  const Failover failover = failover_for(error);
  const bool allowed = failover == Failover::free || (failover == Failover::counted &&
                                                      retries_used_++ < channel_->hub().settings().retries);
  if (!allowed || attempts_.size() >= kMostAttempts) return fail(error);
  error_ = error;
  route(attempt_started_);
}

void ClientCall::record_attempt(const Error& error) {
  if (peer_ == nullptr) return;
  const TimePoint now = loop_->now();
  attempts_.push_back({std::exchange(peer_, nullptr)->name(), error.code(), error.execution(),
                       error.message(), now - std::exchange(attempt_started_, now)});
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

  std::string text = fmt::format("{} after {}", code == Code::cancelled ? "cancelled" : "timed out",
                                 format_duration(loop_->now() - started_));
  Cause cause = Cause::other;
  if (sent) {
    text += fmt::format(", with no reply from {}", peer_->name());
  } else if (peer_ != nullptr) {
    text += fmt::format(", before it could be sent to {}", peer_->name());
  } else {
    text += fmt::format(", waiting for the list of providers {}", channel_->source());
    if (code != Code::cancelled) cause = Cause::registry_unreachable;
  }
  const Error error(code, std::move(text), sent ? Execution::may_have_run : Execution::did_not_run, cause);
  record_attempt(error);
  fail(error);
}

void ClientCall::fail(const Error& error) {
  error_ = error.with_call(method.path(), std::move(attempts_));
  finish();
}

void ClientCall::finish() {
  finished_ = true;
  timer_.cancel();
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
