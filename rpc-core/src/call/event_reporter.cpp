#include "call/event_reporter.h"

namespace roost {

using Kind = ConnectionEvent::Kind;

void report_event(EventLoop& loop, const ConnectionSettings& settings, ConnectionEvent event) {
  // Not a copy of the listener, which may have state. Servers and clients let posted tasks run before they
  // go.
  if (settings.listener) loop.post([&settings, event = std::move(event)] { settings.listener(event); });
}

void EventReporter::report(Kind kind, std::string reason) {
  report_event(loop_, settings_, {kind, accepted_, remote_->address(), remote_, std::move(reason)});
}

void EventReporter::connected() {
  connected_ = true;
  idle_ = IdleTracker(settings_, loop_.now());
  report(Kind::connected);
  check_idleness();
}

void EventReporter::closed(const std::string& reason, bool broken) {
  timer_.cancel();
  if (broken) report(Kind::error, reason);
  if (connected_) report(Kind::closed, reason);
}

void EventReporter::check_idleness() {
  for (const Kind kind : idle_.take_due(loop_.now())) report(kind);
  if (idle_.next_due() != TimePoint::max()) timer_.start(loop_.timers(), idle_.next_due());
}

}  // namespace roost
