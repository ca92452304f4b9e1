#pragma once

#include <boost/asio/ip/address.hpp>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "io/worker_pool.h"
#include "roost/base/result.h"

namespace roost {

// Resolves host names off the loops. A lookup cannot be interrupted, so each name has at most one under
// way, on a thread of its own: a slow name holds up no other. Thread-safe.
class NameResolver {
 public:
  using Addresses = std::vector<boost::asio::ip::address>;
  using Callback = std::function<void(const Result<Addresses>&)>;

  // Blocks. The flags are getaddrinfo's.
  static Result<Addresses> look_up(const std::string& host, int flags = 0);

  // Calls `done` once, on any thread. The destructor waits for the lookups under way.
  void resolve(const std::string& host, Callback done);

 private:
  static constexpr std::size_t kThreads = 16;
  static constexpr std::size_t kQueuedNames = 100'000;

  void finish(const std::string& host, const Result<Addresses>& outcome);

  std::mutex mutex_;
  std::map<std::string, std::vector<Callback>> waiting_;
  WorkerPool threads_{kThreads, kQueuedNames};
};

}  // namespace roost
