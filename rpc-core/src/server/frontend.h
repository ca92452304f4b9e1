#pragma once

#include <memory>
#include <vector>

#include "call/protocol.h"
#include "io/countdown.h"
#include "roost/server/server_settings.h"
#include "server/server_shared.h"

namespace roost {

// A port and the services behind it. It knows nothing of registries. Not for use on a loop's thread.
class Frontend {
 public:
  // The loops and the services must outlive the frontend.
  Frontend(LoopGroup& loops, const ServiceTable& services, const ServerSettings& server,
           const ConnectionSettings& connection, const Transports& transports);
  Frontend(const Frontend&) = delete;
  Frontend& operator=(const Frontend&) = delete;
  // Closes everything, and waits for every handler to return, however long that takes.
  ~Frontend();

  // Takes the port, and returns the bound address. Connections wait in the backlog until `serve`.
  Result<Endpoint> listen(const Endpoint& address);
  void serve(Endpoint advertised, std::string_view instance);
  // In place of those two: takes the calls that servers make over this process's own client connections.
  // `attach` is called on each loop with its sink, and with null when that must no longer be used.
  using Attach = std::function<void(EventLoop&, detail::CallSink*)>;
  void serve_callbacks(const Attach& attach);

  // For any thread.
  std::size_t connections() const { return shared_.connections; }
  std::size_t held_bytes() const { return shared_.memory.used() + shared_.arriving.used(); }

  struct DrainReport {
    std::vector<std::string> unconfirmed;  // Their addresses.
    std::size_t calls_cut = 0;
    bool clean = true;
  };
  // Stops accepting, asks callers to go, and lets calls in flight finish. Whatever is left after `timeout` is
  // cancelled. Only the first call does anything.
  DrainReport drain(Duration timeout);

 private:
  class Shard;

  struct Drain;

  LoopGroup& loops_;
  ServerShared shared_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::shared_ptr<Listener> listener_;
  bool draining_ = false;
  Countdown drained_;
};

}  // namespace roost
