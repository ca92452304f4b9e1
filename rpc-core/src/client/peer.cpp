#include "client/peer.h"

#include "call/event_reporter.h"

namespace roost {
namespace {

using detail::Connection;
using detail::OutboundCall;

// A connection that ends sooner than this does not reset the back-off, or it could be redialled without
// pause.
constexpr Duration kProvenAfter = std::chrono::seconds(1);
// After this, a server that refuses connections is no longer said to be draining.
constexpr Duration kLongestDrain = std::chrono::seconds(30);

}  // namespace

Peer::Peer(const Surroundings& surroundings, tls::Dialer::Target target, Opener opener)
    : loop_(surroundings.loop),
      network_(*surroundings.transports.network),
      callbacks_(surroundings.callbacks),
      settings_(surroundings.connection),
      credentials_(surroundings.transports.tls.get()),
      target_(std::move(target)),
      opener_(opener),
      name_(target_.address.to_string()),
      backoff_(surroundings.client.redial_first, surroundings.client.redial_longest) {}

void Peer::submit(OutboundCall& call, TimePoint now, bool patient) {
  unused_sweeps_ = 0;
  if (ready_since_) {
    if (!reach_.leads_elsewhere(call.only_instance)) return connection_->start_call(call, now);
    return call.on_failure(cannot_connect(target_.address, "another server has taken that address"));
  }
  if (!reach_.down || reach_.redial_at <= now) {
    dial();
  } else if (!dialer_ && !connection_) {
    if (!patient || call.deadline <= reach_.redial_at) return call.on_failure(Error(*last_failure_));
    redial_timer_.start(loop_.timers(), reach_.redial_at);
  }
  waiting_.push(call);
}

TimePoint Peer::probe(TimePoint now) {
  if (ready_since_) return connection_->probe();
  if (!reach_.down || reach_.redial_at <= now) dial();
  return TimePoint::min();
}

void Peer::dial() {
  if (dialer_ || connection_) return;
  redial_timer_.cancel();
  const TimePoint deadline = loop_.now() + settings_.connect_timeout;
  dialer_.emplace(loop_, network_, settings_.socket, credentials_, target_, deadline,
                  [this, deadline](Result<std::unique_ptr<ByteStream>> stream) {
                    on_dialed(std::move(stream), deadline);
                  });
}

void Peer::on_dialed(Result<std::unique_ptr<ByteStream>> stream, TimePoint deadline) {
  dialer_.reset();
  if (!stream) {
    report_event(loop_, settings_,
                 {ConnectionEvent::Kind::error, false, target_.address, nullptr, stream.error().message()});
    reach_.unreachable = true;
    return back_off(stream.error());
  }
  const std::string& authority = (*stream)->encrypted() ? target_.server_name : name_;
  Hookup hookup{loop_, settings_, callbacks_, *this, std::move(*stream), Side::dialer, deadline};
  hookup.authority = authority;
  connection_ = opener_(std::move(hookup));
}

void Peer::on_ready(Connection& connection) {
  if (&connection != connection_.get()) return;
  ready_since_ = loop_.now();
  reach_ = {.ready = true, .instance = connection.peer_instance()};
  waiting_.drain([this](OutboundCall& call) { submit(call, loop_.now(), false); });
}

void Peer::on_draining(Connection& connection) {
  if (&connection != connection_.get()) return;
  retire_connection();
  reach_.draining = true;
  drained_at_ = loop_.now();
  back_off(Error(Code::unavailable, name_ + " is shutting down", Execution::did_not_run, Cause::draining));
}

void Peer::on_closed(Connection& connection, const Error& reason) {
  loop_.log().debug("{}", reason.message());
  if (&connection != connection_.get()) {
    std::erase_if(retired_, [&connection](const auto& retired) { return retired.get() == &connection; });
    return;
  }
  connection_.reset();
  reach_.unreachable = !ready_since_;
  stop_using_connection();
  back_off(reason);
}

void Peer::stop_using_connection() {
  if (ready_since_ && loop_.now() - *ready_since_ >= kProvenAfter) backoff_.reset();
  ready_since_.reset();
  reach_.ready = false;
}

void Peer::back_off(const Error& failure) {
  last_failure_ = failure;
  reach_.down = true;
  reach_.draining = reach_.draining && loop_.now() - drained_at_ < kLongestDrain;
  reach_.redial_at = loop_.now() + backoff_.next(loop_.random());
  waiting_.fail(failure);
}

void Peer::retire_connection() {
  if (!ready_since_) return;
  stop_using_connection();
  retired_.emplace_back(std::move(connection_))->retire();
}

void Peer::expect_instance(const std::string& instance) {
  if (instance.empty() || instance == instance_) return;
  // A host that restarted has forgotten the old connection, which would swallow a call and then reset.
  if (!std::exchange(instance_, instance).empty() || reach_.down) start_afresh();
}

void Peer::start_afresh() {
  retire_connection();
  reach_ = {};
  backoff_.reset();
  if (!waiting_.empty()) dial();
}

void Peer::renew_connection() {
  if (connection_ && !ready_since_) {
    retired_.emplace_back(std::move(connection_))->close(unavailable("the client is dialling anew"));
  }
  if (ready_since_) retired_.push_back(std::move(connection_));
  stop_using_connection();
  for (const auto& retired : retired_) {
    if (!callbacks_.takes_calls()) retired->drain();
    retired->retire();
  }
  if (!waiting_.empty()) dial();
}

bool Peer::drain_pending() const {
  return std::any_of(retired_.begin(), retired_.end(), std::mem_fn(&Connection::drain_pending));
}

bool Peer::flush() {
  bool flushed = !ready_since_ || connection_->flush();
  for (const auto& retired : retired_) flushed = retired->flush() && flushed;
  return flushed;
}

bool Peer::sweep(bool keep_connection) {
  if (!keep_connection && ready_since_ && !connection_->has_calls() && ++unused_sweeps_ > kSweepsUnused) {
    retire_connection();
  }
  // One whose last calls expired unsent has had no event to close on.
  for (const auto& retired : retired_) retired->retire();
  return !dialer_ && !connection_ && retired_.empty() && !redial_timer_.pending();
}

void Peer::close(const Error& reason) {
  dialer_.reset();
  redial_timer_.cancel();
  if (connection_) retired_.push_back(std::move(connection_));
  ready_since_.reset();
  for (const auto& connection : std::exchange(retired_, {})) connection->close(reason);
  waiting_.fail(reason);
}

}  // namespace roost
