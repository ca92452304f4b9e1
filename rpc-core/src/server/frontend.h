#pragma once

#include <memory>
#include <vector>

#include "call/protocol.h"
#include "io/acceptor.h"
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
  void serve(Endpoint advertised);
  // In place of those two: takes the calls that servers make over this process's own client connections.
  // `attach` is called on each loop with its sink, and with null when that must no longer be used.
  using Attach = std::function<void(EventLoop&, detail::CallSink*)>;
  void serve_callbacks(const Attach& attach);

  // Stops accepting, asks callers to go, and lets calls in flight finish. Whatever is left after
  // `timeout` is cancelled, which is an error. Only the first call does anything.
  Status drain(Duration timeout);

 private:
  class Shard;

  void on_each_shard(const std::function<void(Shard&)>& task);

  LoopGroup& loops_;
  ServerShared shared_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::shared_ptr<Acceptor> acceptor_;
  bool draining_ = false;
  Countdown drained_;
};

}  // namespace roost
