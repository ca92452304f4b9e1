#pragma once

#include <functional>
#include <memory>

#include "roost/runtime/runtime.h"
#include "roost/server/service.h"

namespace roost {

// What `Server::run` calls on its own thread. Either may be empty.
struct RunHooks {
  std::function<void()> started;
  std::function<void()> stopping;  // Before `run` stops the server.
};

// Serves services on one port, keeps them registered, and sends heartbeats to the monitors.
// It starts once. `start`, `run` and `stop` block, so they fail on an event loop.
class Server {
 public:
  explicit Server(Runtime& runtime) : Server(runtime, runtime.settings().server) {}
  Server(Runtime& runtime, ServerSettings settings);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Stops, and then waits for any handler that is still running, however long that takes.
  ~Server();

  // Before starting. The service must outlive the server. A mistake here is reported by `start`.
  void add(Service& service);

  // Listens, and only then registers. If ZooKeeper does not answer within the registry wait, the server
  // runs anyway and registers later. After a failure, nothing is listening or registered.
  Status start();

  // In place of `start`: serves the calls that servers make back over this runtime's client connections.
  // It has no port and is not registered. A runtime can have one such server at a time.
  Status start_callbacks();

  // Starts unless started, serves until SIGTERM, SIGINT or `request_stop`, and stops. Logs a failure too.
  // Signal handlers are installed only while this waits, so a second signal ends the process at once.
  Status run(const RunHooks& hooks = {});

  // Makes `run` return. For any thread, handlers included.
  void request_stop();

  // Deregisters, tells callers to go elsewhere, and lets calls in flight finish. Those left after the drain
  // timeout are cancelled, which is an error. Thread-safe, and harmless to repeat. A handler cannot wait for
  // this, so there it acts as `request_stop` and returns an error.
  Status stop();

  enum class Phase { fresh, serving, stopping, stopped };
  // For any thread.
  Phase phase() const;

  // The advertised address, once started.
  const Endpoint& address() const;

 private:
  friend class Runtime;
  class State;

  Status start_without_services();
  std::unique_ptr<State> state_;
};

}  // namespace roost
