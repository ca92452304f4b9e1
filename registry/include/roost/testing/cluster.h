#pragma once

#include <memory>
#include <optional>

#include "roost/runtime/server.h"

namespace roost::test {

// Servers and clients in one process, with Roost's real protocol and policies, but no sockets, no registry
// server and no waiting. For the test's own thread.
//
// Time passes only in `advance`, and in a blocking call or a `stop` that has nothing else to wait for. With
// one seed a test goes the same way each time, unless its plain handlers run at once.
class Cluster {
 public:
  // One server, on an address that it keeps across restarts.
  class Node {
   public:
    virtual ~Node() = default;
    virtual const std::string& address() const = 0;
    // The calls that have reached it, those that `fail_with` refused included.
    virtual std::size_t calls() const = 0;
    template <class Implementation>
    Implementation& service() const {
      return dynamic_cast<Implementation&>(any_service());
    }

    // The next call runs, and then its connection breaks in place of the reply.
    virtual void drop_next_reply() = 0;
    // Each call is refused with the error, before its handler, until this is called without one.
    virtual void fail_with(std::optional<Error> error) = 0;
    // Whatever it sends takes this long to arrive.
    virtual void delay(Duration latency) = 0;
    // Nothing reaches it or leaves it in between, and it stays listed.
    virtual void freeze() = 0;
    virtual void thaw() = 0;
    // As by SIGKILL: its connections break, and it stays listed until its session times out.
    virtual void kill() = 0;
    // As by SIGTERM.
    virtual Status stop() = 0;
    // Stops it if it runs, and starts a new server with the same service object.
    virtual void restart() = 0;

   private:
    virtual Service& any_service() const = 0;
  };

  class Registry {
   public:
    virtual ~Registry() = default;
    // Every server vanishes from the list. Each that runs is back within the session timeout.
    virtual void expire_sessions() = 0;
  };

  // The registry, the threads, the addresses and TLS are the cluster's to set.
  explicit Cluster(Settings settings = {}, std::uint64_t seed = 1);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // Starts `count` nodes, each with an Implementation of its own, made from `arguments`.
  template <class Implementation, class... Arguments>
  void add(std::size_t count, Arguments&&... arguments) {
    for (; count > 0; --count) {
      add(std::make_unique<Implementation>(arguments...), runtime().settings().server);
    }
  }
  // Throws roost::Exception if it does not start.
  Node& add(std::unique_ptr<Service> service, ServerSettings settings);
  // In the order they were added.
  Node& node(std::size_t index) const;

  // Takes what Runtime::client does.
  template <class Client, class... Arguments>
  Client client(Arguments&&... arguments) {
    return runtime().client<Client>(std::forward<Arguments>(arguments)...);
  }
  // The one that all nodes and clients share. Its registry takes rules.
  Runtime& runtime() const;
  Registry& registry() const;

  // As Node::drop_next_reply, for whichever node answers next.
  void drop_next_reply();
  // Runs all that is due in that time, which may be zero.
  void advance(Duration time);
  TimePoint now() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace roost::test
