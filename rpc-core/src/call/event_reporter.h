#pragma once

#include "call/idle_tracker.h"
#include "io/event_loop.h"

namespace roost {

// Tells the user's listener, if there is one, from a task of its own: it may start calls, or throw.
void report_event(EventLoop& loop, const ConnectionSettings& settings, ConnectionEvent event);

// Reports the life of one connection, whatever its protocol. Made only if there is a listener.
class EventReporter {
 public:
  EventReporter(EventLoop& loop, const ConnectionSettings& settings, bool accepted,
                std::shared_ptr<Remote> remote)
      : loop_(loop),
        settings_(settings),
        accepted_(accepted),
        remote_(std::move(remote)),
        idle_(settings, loop.now()) {}

  void connected();
  void read(TimePoint now) { idle_.read(now); }
  void wrote() { idle_.wrote(loop_.now()); }
  void closed(const std::string& reason, bool broken);

 private:
  void report(ConnectionEvent::Kind kind, std::string reason = {});
  void check_idleness();

  EventLoop& loop_;
  const ConnectionSettings& settings_;
  bool accepted_;
  bool connected_ = false;
  std::shared_ptr<Remote> remote_;
  IdleTracker idle_;
  Timer timer_{[this] { check_idleness(); }};
};

}  // namespace roost
