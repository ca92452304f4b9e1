#pragma once

#include <functional>
#include <memory>

#include "io/byte_stream.h"
#include "io/event_loop.h"
#include "io/name_resolver.h"
#include "roost/io/socket_options.h"

namespace roost {

Error cannot_connect(const Endpoint& target, std::string_view why);

// One attempt to resolve a name and connect to it. The addresses of a name are tried in turn, each with
// an equal share of the time left, so a dead one cannot use it all. For the loop's thread only.
class Dialer {
 public:
  using Callback = std::function<void(Result<std::unique_ptr<ByteStream>>)>;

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
