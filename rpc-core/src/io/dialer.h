#pragma once

#include <functional>
#include <memory>

#include "io/name_resolver.h"
#include "io/network.h"

namespace roost {

// One attempt to resolve a name and connect to it. The addresses of a name are tried in turn, each with
// an equal share of the time left, so a dead one cannot use it all. For the loop's thread only.
class Dialer {
 public:
  using Callback = Network::Dialed;

  // Calls `done` once, later and by `deadline`, unless the Dialer is destroyed first. `done` may destroy it.
  Dialer(EventLoop& loop, NameResolver& resolver, const SocketOptions& options, const Endpoint& target,
         TimePoint deadline, Callback done);
  Dialer(const Dialer&) = delete;
  Dialer& operator=(const Dialer&) = delete;
  ~Dialer();

 private:
  class Operation;
  std::shared_ptr<Operation> operation_;
};

}  // namespace roost
