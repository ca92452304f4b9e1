#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "io/worker_pool.h"
#include "roost/base/log.h"
#include "roost/discovery/feed.h"

namespace roost {

// Runs users' listeners on a thread of their own, so that one which blocks stalls neither calls nor the
// registry. The thread starts with the first listener.
class ListenerThread {
 public:
  using Listener = std::function<void(const Result<Listing>&)>;

  explicit ListenerThread(Log log) : log_(std::move(log)) {}

  Subscription subscribe(const std::shared_ptr<Feed>& feed, Listener listener);

  // Waits for a listener that is running. Subscriptions may outlive this, and then hear nothing more.
  void stop();

 private:
  class Delivery;

  struct Queue {
    std::mutex mutex;
    // Unbounded, since each subscription queues at most one job.
    std::unique_ptr<WorkerPool> thread = std::make_unique<WorkerPool>(1, std::numeric_limits<int>::max());
  };

  Log log_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace roost
