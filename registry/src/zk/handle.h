#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "io/event_loop.h"
#include "roost/base/endpoint.h"
#include "zk/access.h"

namespace roost::zk {

// One handle of the C client, and so one ZooKeeper session. The client's threads only copy results and
// post them to the loop; all else happens on the loop's thread.
class Handle {
 public:
  // The last two are final. It is `refused` by a server that takes no credentials of this kind.
  enum class State { connected, disconnected, expired, refused };

  // Neither is called once the handle has been destroyed. Either may destroy it.
  struct Events {
    std::function<void(State)> on_state;
    std::function<void(const std::string& path)> on_watch;
  };

  // Takes at least one address, and no names: while those do not resolve, the client dials nobody.
  static Result<std::unique_ptr<Handle>> open(EventLoop& loop, const std::vector<Endpoint>& addresses,
                                              Duration session_timeout, const Access& access, Events events);

  // Destroying a handle ends its session, and fails what is pending. That can block for 1.5 s.
  virtual ~Handle() = default;

  // Calls `done` once, and later.
  virtual void submit(const Request& request, std::function<void(Response)> done) = 0;

  // Both hold from the first `connected`.
  virtual std::int64_t session_id() const = 0;
  virtual Duration session_timeout() const = 0;
};

}  // namespace roost::zk
