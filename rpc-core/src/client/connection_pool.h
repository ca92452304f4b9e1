#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "client/client_meters.h"
#include "client/peer.h"
#include "roost/client/client_call.h"
#include "roost/discovery/provider.h"

namespace roost {

// What the clients of a runtime have on one loop: a Peer for each address, and the calls that do not yet
// know their providers. For that loop's thread only.
class ConnectionPool final : private detail::CallSink {
 public:
  ConnectionPool(EventLoop& loop, const ClientSettings& client, const ConnectionSettings& connection,
                 const Transports& transports, ClientMeters* meters)
      : loop_(loop),
        meters_(meters),
        client_settings_(client),
        surroundings_{loop, *this, client, connection, transports} {}

  EventLoop& loop() const { return loop_; }
  const ClientSettings& settings() const { return client_settings_; }
  // Null without metrics.
  ClientMeters* meters() const { return meters_; }

  bool speaks(const Provider& provider) const;
  // The provider must speak something that this does. `slot` tells apart the connections to one address.
  std::shared_ptr<Peer> peer(const Provider& provider, std::string_view interface, std::size_t slot);

  // For a client that has no more use for it. Unless another has, its connection closes after its calls.
  void let_go(std::shared_ptr<Peer> peer);

  // For a call that waits to be retried, so that it ends if the pool stops.
  void hold(detail::ClientCall& call) { held_.push(call); }
  void await_providers(detail::ClientCall& call) { unrouted_.push(call); }
  void on_providers_changed();

  // Where the calls that servers make go, or null. While they are taken, connections are kept for them.
  void set_callback_sink(detail::CallSink* sink);
  // Tells servers to make no more. True once all have confirmed that; until then, ask again.
  bool stop_callbacks();

  void oneway_began() { ++oneways_; }
  void oneway_ended() { --oneways_; }
  // Sends what lingers. True once every oneway call has failed or been taken by its server; until then, ask
  // again.
  bool flush();

  // Fails every call and closes every connection, for good.
  void stop();
  bool stopped() const { return stopped_; }

 private:
  detail::InboundCall* accept(detail::Responder& responder, const detail::CallRequest& request) override;
  void report_refusal(std::string_view method, const Remote& remote, const Error& error) override;
  Result<detail::MethodInfo> describe(std::string_view method) const override;
  bool takes_calls() const override { return takes_callbacks_; }
  bool speaks_grpc(const Provider& provider) const;
  void take_callbacks(bool taken);
  void sweep();
  void sweep_later();

  EventLoop& loop_;
  ClientMeters* meters_;

  const ClientSettings& client_settings_;
  const Peer::Surroundings surroundings_;
  std::unordered_map<std::string, std::shared_ptr<Peer>> peers_;
  detail::CallQueue unrouted_;
  detail::CallQueue held_;
  Timer sweep_timer_{[this] { sweep(); }};
  detail::CallSink* callback_sink_ = nullptr;
  bool takes_callbacks_ = false;
  std::size_t oneways_ = 0;
  bool stopped_ = false;
};

}  // namespace roost
