#pragma once

#include <functional>
#include <memory>

#include "io/byte_stream.h"
#include "io/loop_group.h"
#include "roost/io/socket_options.h"

namespace roost {

Error cannot_connect(const Endpoint& target, std::string_view why);

// Listens on a port, and hands each connection to a loop.
class Listener {
 public:
  // Called on the loop that the stream now belongs to.
  using Callback = std::function<void(EventLoop&, std::unique_ptr<ByteStream>)>;

  virtual ~Listener() = default;
  // Binds, and returns the address with its real port. May block on resolving a name.
  virtual Result<Endpoint> listen(const Endpoint& address, int backlog) = 0;
  // Each takes effect on the first loop, a little later. Connections already handed out still arrive.
  virtual void start() = 0;
  virtual void close() = 0;
};

// Where a runtime's streams come from: TCP, or the test kit's memory. Thread-safe.
class Network {
 public:
  using Dialed = std::function<void(Result<std::unique_ptr<ByteStream>>)>;
  // Dropping it, on its loop, gives the attempt up.
  using Dialing = std::shared_ptr<void>;

  virtual ~Network() = default;
  virtual std::shared_ptr<Listener> make_listener(LoopGroup& loops, const SocketOptions& options,
                                                  Listener::Callback on_connection) = 0;
  // For the loop's thread. Calls `done` once, later and by `deadline`. `done` may drop the attempt.
  [[nodiscard]] virtual Dialing dial(EventLoop& loop, const SocketOptions& options, const Endpoint& target,
                                     TimePoint deadline, Dialed done) = 0;
  // Waits for whatever it has under way. Nothing may be dialled after that.
  virtual void stop() {}
};

std::shared_ptr<Network> make_tcp_network();

}  // namespace roost
