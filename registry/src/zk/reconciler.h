#pragma once

#include "zk/session.h"

namespace roost::zk {

// Keeps something in step with ZooKeeper by reading it again whenever it may have changed: on a watch, on
// a connection, on request, and with back-off after a failure. Passes never overlap, and wake-ups that
// come during one become a single further pass. For the session's loop; hold it in a shared_ptr.
class Reconciler : public Session::Listener, public std::enable_shared_from_this<Reconciler> {
 public:
  // Starts the passes. Watches that fire on `paths`, or on their children, cause more.
  void start(const std::vector<std::string>& paths);
  void wake();
  // No pass starts after this.
  void stop();

 protected:
  explicit Reconciler(Session& session)
      : session_(session), backoff_(session.settings().retry_first, session.settings().retry_longest) {}

  Session& session() const { return session_; }
  const Log& log() const { return session_.loop().log(); }

  // One pass. It must be safe to repeat, since a write whose reply was lost may have been applied.
  // An ABORTED error asks for another after a back-off, and is not logged.
  virtual asio::awaitable<Status> reconcile() = 0;

  void on_connected(bool /*fresh*/) override { wake(); }
  void on_change(const std::string& /*path*/) override { wake(); }

 private:
  static asio::awaitable<void> run(std::shared_ptr<Reconciler> self);
  void on_failure(const Error& error);

  Session& session_;
  Backoff backoff_;
  Timer retry_{[this] { wake(); }};
  std::string last_failure_;
  bool wanted_ = false;
  bool running_ = false;
  bool stopped_ = false;
};

}  // namespace roost::zk
