#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "call/transports.h"
#include "policy/backoff.h"
#include "roost/call/connection_settings.h"
#include "roost/client/client_settings.h"
#include "routing/member.h"
#include "tls/dialer.h"

namespace roost {

// One loop's connection to one address, shared by all its clients: dialled on first use, and again with
// back-off. After `close` it holds nothing of the loop's, and any thread may destroy it.
class Peer final : private detail::Connection::Observer {
 public:
  // What all peers of a loop share.
  struct Surroundings {
    EventLoop& loop;

    detail::CallSink& callbacks;
    const ClientSettings& client;
    const ConnectionSettings& connection;
    const Transports& transports;
  };

  Peer(const Surroundings& surroundings, tls::Dialer::Target target, Opener opener);

  const Reach& reach() const { return reach_; }
  // As Connection::probe. Without a connection it dials in the background, unless it is backing off.
  TimePoint probe(TimePoint now);

  // Sends the call, connecting first if need be. During a back-off, a `patient` call waits for the next
  // dial if its deadline allows, and any other fails at once.
  void submit(detail::OutboundCall& call, TimePoint now, bool patient);

  // A different instance on this address is a new process, to which the old one's failures do not apply.
  void expect_instance(const std::string& instance);

  // Forgets its failures, and dials anew for the next call. Calls on the present connection go on.
  void start_afresh();

  // Closes the connection once its calls have ended.
  void retire_connection();
  // For when callbacks start or stop being taken, which is settled in a connection's handshake.
  void renew_connection();
  // True until the server has confirmed that it makes no more callbacks.
  bool drain_pending() const;
  // Lets the connection go after kSweepsUnused sweeps without a call. True if nothing is left open.
  static constexpr int kSweepsUnused = 4;
  bool sweep(bool keep_connection);
  // As Connection::flush, for all its connections.
  bool flush();
  void close(const Error& reason);

 private:
  void on_ready(detail::Connection& connection) override;
  void on_draining(detail::Connection& connection) override;
  void on_closed(detail::Connection& connection, const Error& reason) override;

  void dial();
  void on_dialed(Result<std::unique_ptr<ByteStream>> stream, TimePoint deadline);
  void stop_using_connection();
  void back_off(const Error& failure);

  EventLoop& loop_;
  Network& network_;
  detail::CallSink& callbacks_;
  const ConnectionSettings& settings_;
  const tls::Credentials* credentials_;
  tls::Dialer::Target target_;
  Opener opener_;
  std::string name_;
  std::string instance_;

  std::optional<tls::Dialer> dialer_;
  std::shared_ptr<detail::Connection> connection_;
  std::optional<TimePoint> ready_since_;                      // Set while `connection_` takes calls.
  std::vector<std::shared_ptr<detail::Connection>> retired_;  // Still finishing their calls.
  detail::CallQueue waiting_;
  int unused_sweeps_ = 0;

  std::optional<Error> last_failure_;
  Backoff backoff_;
  Reach reach_;
  TimePoint drained_at_;
  Timer redial_timer_{[this] { dial(); }};
};

}  // namespace roost
