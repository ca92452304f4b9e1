#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string_view>

#include "roost/discovery/registry.h"
#include "roost/io/asio.h"
#include "roost/runtime/settings.h"

namespace roost {

class Channel;
class ClientHub;
class LoopGroup;
class ManualClock;
class Network;
class Server;
class UntypedMethod;
namespace test {
class Cluster;
}

// The event loops, connections and registry session that a process's servers and clients share.
// Thread-safe. It must outlive its servers; a client that outlives it gets errors.
class Runtime {
 public:
  // Throws roost::Exception if a setting or a TLS file is not valid, or the metrics' own port is taken. It
  // does not wait for ZooKeeper.
  explicit Runtime(Settings settings = {});
  // Uses `registry` in place of the one that the settings name.
  Runtime(Settings settings, std::shared_ptr<Registry> registry);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // Flushes oneway calls, cancels the spawned tasks, fails the calls in flight, waits for both, ends the
  // registry session and joins every thread. Not for one of the runtime's own threads.
  ~Runtime();

  // A generated client that finds its providers in the registry.
  template <class Client>
  Client client() {
    return Client(channel(Client::kInterface));
  }
  // One with a routing of its own. Keep it, since it learns of its providers. Throws roost::Exception if the
  // filter is malformed.
  template <class Client>
  Client client(const Routing& routing) {
    return Client(channel(Client::kInterface, routing));
  }
  // One that calls "host:port[,host:port...]" instead, or "grpc://host:port" for a gRPC server.
  // If that is malformed, each call says so.
  template <class Client>
  Client client(std::string_view addresses) {
    return Client(channel(Client::kInterface, addresses));
  }

  // One that calls the client at the other end of a connection to a server of this runtime's. That client
  // must have a server that was started with `start_callbacks`.
  template <class Client>
  Client client(const std::shared_ptr<Remote>& remote) {
    return Client(channel(Client::kInterface, remote));
  }

  // One for a service that the servers of `interface` have beside it, such as gRPC's health or reflection.
  // They are found, and their certificates checked, by that name.
  template <class Client>
  Client client_beside(std::string_view interface, std::string_view addresses = {}) {
    return Client(addresses.empty() ? channel(interface) : channel(interface, addresses));
  }

  // For calling "<interface>/<method>" without its .proto file, by name or else at the given addresses.
  UntypedMethod method(std::string_view path, std::string_view addresses = {});

  // The providers of an interface, which may be none. The first lookup of a name blocks for at most the
  // registry wait, so it fails on an event loop; later ones answer from a cache that a watch keeps current.
  Result<Listing> lookup(std::string_view interface);

  // Calls `listener` with the providers, now and after each change, while the subscription lives. All
  // listeners share one thread. One that blocks holds up nothing else, and then gets only the latest list.
  // Ending a subscription waits for its listener to return, unless the listener itself ends it.
  [[nodiscard]] Subscription watch(std::string_view interface,
                                   std::function<void(const Result<Listing>&)> listener);

  // Runs a coroutine on a loop as a task that the runtime owns: its exception is logged, and the runtime's
  // destructor cancels and awaits it. A function is kept until its coroutine ends, and so are its captures.
  void spawn(asio::awaitable<void> task);
  template <std::invocable Function>
  void spawn(Function task) {
    spawn(keep_and_run(std::move(task)));
  }

  // A loop's executor, for posting, timers and other Asio objects, which must go before the runtime does.
  // On a loop it is that loop's; any other thread always gets the same one.
  asio::any_io_executor executor() const;

  // For changing its live rules.
  Registry& registry() const;
  // Those of its clients and servers, as /metrics gives them. It may block.
  std::string metrics() const;

  const Settings& settings() const;
  const Log& log() const;

 private:
  friend class Server;
  friend class test::Cluster;
  class State;

  // What the test kit puts in place of the system's.
  struct Surroundings {
    std::shared_ptr<Network> network;
    std::shared_ptr<ManualClock> clock;
    std::uint64_t seed = 0;
  };
  Runtime(Settings settings, std::shared_ptr<Registry> registry, const Surroundings& surroundings);

  template <class Function>
  static asio::awaitable<void> keep_and_run(Function task) {
    co_await task();
  }

  std::shared_ptr<Channel> channel(std::string_view interface);
  std::shared_ptr<Channel> channel(std::string_view interface, const Routing& routing);
  std::shared_ptr<Channel> channel(std::string_view interface, std::string_view addresses);
  std::shared_ptr<Channel> channel(std::string_view interface, const std::shared_ptr<Remote>& remote);
  // `write` is called for each reading while the subscription lives.
  Subscription add_metrics(std::function<void(MetricSheet&)> write);
  ClientHub& hub() const;
  LoopGroup& loops() const;

  std::unique_ptr<State> state_;
};

}  // namespace roost
