#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "client/peer.h"
#include "roost/client/client_call.h"

namespace roost {

// What the clients of a runtime have on one loop: a Peer for each address, and the calls that do not yet
// know their providers. For that loop's thread only.
class ConnectionPool {
 public:
  ConnectionPool(EventLoop& loop, NameResolver& resolver, const ClientSettings& client,
                 const ConnectionSettings& connection)
      : loop_(loop), resolver_(resolver), client_settings_(client), connection_settings_(connection) {}

  EventLoop& loop() const { return loop_; }
  const ClientSettings& settings() const { return client_settings_; }
  // `slot` tells apart the connections to one address.
  std::shared_ptr<Peer> peer(const Endpoint& address, std::size_t slot);

  void await_providers(detail::ClientCall& call) { unrouted_.push(call); }
  void on_providers_changed();

  // Fails every call and closes every connection, for good.
  void stop();
  bool stopped() const { return stopped_; }

 private:
  void sweep();
  void sweep_later();

  EventLoop& loop_;
  NameResolver& resolver_;
  const ClientSettings& client_settings_;
  const ConnectionSettings& connection_settings_;
  std::unordered_map<std::string, std::shared_ptr<Peer>> peers_;
  detail::CallQueue unrouted_;
  Timer sweep_timer_{[this] { sweep(); }};
  bool stopped_ = false;
};

}  // namespace roost
