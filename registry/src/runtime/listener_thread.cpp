#include "runtime/listener_thread.h"

#include "base/exception_text.h"

namespace roost {

class ListenerThread::Delivery : public std::enable_shared_from_this<Delivery> {
 public:
  Delivery(std::shared_ptr<Queue> queue, std::shared_ptr<Feed> feed, Listener listener, Log log)
      : queue_(std::move(queue)),
        feed_(std::move(feed)),
        listener_(std::move(listener)),
        log_(std::move(log)) {}

  void schedule() {
    const std::scoped_lock lock(queue_->mutex);
    if (queue_->thread && !scheduled_.exchange(true)) {
      queue_->thread->submit([self = shared_from_this()] { self->deliver(); });
    }
  }

  void end() {
    const std::scoped_lock lock(delivering_);
    ended_ = true;
  }

 private:
  void deliver() {
    scheduled_ = false;
    const std::scoped_lock lock(delivering_);
    const Snapshot latest = feed_->latest();
    if (ended_ || std::exchange(delivered_, latest) == latest) return;
    try {
      listener_(*latest);
    } catch (...) {
      log_.error("a listener threw: {}", exception_text(std::current_exception()));
    }
  }

  std::shared_ptr<Queue> queue_;
  std::shared_ptr<Feed> feed_;
  Listener listener_;
  Log log_;
  std::atomic<bool> scheduled_ = false;
  std::recursive_mutex delivering_;  // Recursive, since a listener may end its own subscription.
  Snapshot delivered_;
  bool ended_ = false;
};

void ListenerThread::stop() {
  std::unique_ptr<WorkerPool> thread;  // Joined after the lock is released, since a listener may need it.
  const std::scoped_lock lock(queue_->mutex);
  thread = std::move(queue_->thread);
}

Subscription ListenerThread::subscribe(const std::shared_ptr<Feed>& feed, Listener listener) {
  const auto delivery = std::make_shared<Delivery>(queue_, feed, std::move(listener), log_);
  Subscription changes = feed->subscribe([raw = delivery.get()] { raw->schedule(); });
  delivery->schedule();
  return {delivery.get(), [delivery, changes = std::move(changes)](void* /*unused*/) mutable {
            changes.reset();
            delivery->end();
          }};
}

}  // namespace roost
