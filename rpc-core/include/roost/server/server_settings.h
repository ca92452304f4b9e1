#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "roost/base/time.h"
#include "roost/io/asio.h"

namespace roost {

class ServerInterceptor;

// For one interface or one method. Calls past a limit are refused at once as not run, or held back if oneway.
struct Limits {
  // 0 is no limit of its own.
  std::size_t max_concurrent_calls = 0;
  // Threads of its own for plain handlers; with 0 it shares. Those of an interface serve only its unary
  // methods.
  std::size_t workers = 0;
  std::size_t worker_queue = 4096;
};

struct Page {
  std::string content_type;
  std::string body;
};

// By path.
using Pages = std::map<std::string, std::function<Result<Page>()>>;

struct ServerSettings {
  // Port 0 takes any free port.
  std::string listen = "127.0.0.1:0";
  // A port without TLS for /livez and /readyz alone, since an orchestrator's probes have no certificate.
  std::string probe_listen{};
  // Takes callers without TLS even if the runtime requires it, as a proxy on loopback may.
  bool plain_callers = false;
  // The "host" or "host:port" that callers dial, where that is not the address that the server listens on.
  std::string advertise{};
  // With a wildcard `listen`, advertise the address on this interface ("eth0") or in this subnet
  // ("10.0.0.0/8").
  std::string advertise_from{};
  // What callers weigh and choose it by. The tags are as in "version=2.1,track=canary".
  std::size_t weight = 100;
  std::string tags{};
  std::string zone{};  // If not that of its runtime.
  std::size_t backlog = 1024;

  // The application's own, on which coroutine handlers then run: a strand, or a context with one thread.
  // It must go on running until the server has stopped.
  asio::any_io_executor executor{};
  // Threads for plain handlers; 0 means four a core, and at least 16. Calls past the queue are refused.
  std::size_t workers = 0;
  std::size_t worker_queue = 4096;
  // Threads for the plain handlers of streams, which have no queue.
  std::size_t stream_workers = 256;
  // Of calls that wait for something. Each loop may also be running one that has not yet had to.
  std::size_t max_concurrent_calls = 16'384;
  // For all connections together: unread replies and the requests of unfinished calls. Messages that are
  // still arriving may take as much again.
  std::size_t max_held_bytes = std::size_t{1} << 30;
  // By "<interface>" or "<interface>/<method>". A call must be within both.
  std::map<std::string, Limits> limits{};

  // The first is the outermost.
  std::vector<std::shared_ptr<ServerInterceptor>> interceptors{};
  // What an HTTP GET of each path, such as "/version", gives. They run on a small pool of their own.
  Pages pages{};

  // How long stopping waits for calls in flight.
  Duration drain_timeout = std::chrono::seconds(25);
};

}  // namespace roost
