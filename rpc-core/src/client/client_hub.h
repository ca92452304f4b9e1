#pragma once

#include <memory>
#include <vector>

#include "client/connection_pool.h"
#include "io/loop_group.h"

namespace roost {

// What all clients of a runtime share. They keep it alive, so a client that outlives its runtime gets
// errors instead of crashing. Thread-safe.
class ClientHub {
 public:
  ClientHub(std::shared_ptr<LoopGroup> loops, ClientSettings client, ConnectionSettings connection,
            Transports transports, std::string zone, bool metrics);

  LoopGroup& loops() const { return *loops_; }
  const ClientSettings& settings() const { return client_settings_; }
  const ConnectionSettings& connection_settings() const { return connection_settings_; }
  const std::string& zone() const { return zone_; }
  const Transports& transports() const { return transports_; }
  ClientMeters& meters() { return meters_; }
  ConnectionPool& pool(std::size_t loop_index) const { return *pools_[loop_index]; }

  // Whether a server takes the calls that come back over these connections.
  std::atomic<bool>& callbacks_claimed() { return callbacks_claimed_; }

  // Waits, for at most the call timeout, until servers have taken the oneway calls that were made. False if
  // not.
  bool flush() { return repeat_until_true(&ConnectionPool::flush, client_settings_.call_timeout); }
  // Waits until servers have confirmed that they make no more callbacks. False if the time ran out.
  bool stop_callbacks(Duration timeout) {
    return repeat_until_true(&ConnectionPool::stop_callbacks, timeout);
  }

  // Ends every call, and waits for that and for any name lookup. It must come before the loops stop.
  void stop();

 private:
  bool repeat_until_true(bool (ConnectionPool::*step)(), Duration timeout);

  std::shared_ptr<LoopGroup> loops_;
  const ClientSettings client_settings_;
  const ConnectionSettings connection_settings_;
  const Transports transports_;
  const std::string zone_;
  ClientMeters meters_{loops_->size()};
  std::vector<std::unique_ptr<ConnectionPool>> pools_;
  std::atomic<bool> callbacks_claimed_ = false;
};

}  // namespace roost
