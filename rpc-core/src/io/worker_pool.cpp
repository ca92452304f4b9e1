#include "io/worker_pool.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>

namespace roost {
namespace {

thread_local const WorkerPool* current_pool = nullptr;
thread_local TimePoint* current_deadline = nullptr;

}  // namespace

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (Worker& worker : workers_) worker.thread.join();
}

bool WorkerPool::submit(std::function<void()> work, TimePoint deadline) {
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_ || unfinished_ >= most_threads_ + queue_size_) return false;
    if (unfinished_ >= workers_.size() && workers_.size() < most_threads_) add_worker();
    if (workers_.empty()) return false;
    queue_.push_back({std::move(work), deadline});
    ++unfinished_;
  }
  wake_.notify_one();
  return true;
}

bool WorkerPool::owns_this_thread() const { return current_pool == this; }

std::size_t WorkerPool::unfinished() const {
  const std::scoped_lock lock(mutex_);
  return unfinished_;
}

void WorkerPool::move_deadline_of_this_thread(TimePoint deadline) {
  const std::scoped_lock lock(mutex_);
  *current_deadline = deadline;
}

std::uint64_t WorkerPool::finished() const {
  const std::scoped_lock lock(mutex_);
  return finished_;
}

bool WorkerPool::all_overdue(TimePoint now) const {
  const std::scoped_lock lock(mutex_);
  return workers_.size() == most_threads_ &&
         std::all_of(workers_.begin(), workers_.end(),
                     [now](const Worker& worker) { return worker.deadline < now; });
}

void WorkerPool::add_worker() {
  Worker& worker = workers_.emplace_back();
  try {
    worker.thread = std::thread([this, &worker] { serve(worker); });
    pthread_setname_np(worker.thread.native_handle(), "roost-worker");
  } catch (const std::system_error&) {
    workers_.pop_back();  // The system is out of threads: make do with those that run.
  }
}

void WorkerPool::serve(Worker& worker) {
  current_pool = this;
  current_deadline = &worker.deadline;
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    auto work = std::move(queue_.front().work);
    worker.deadline = queue_.front().deadline;
    queue_.pop_front();
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
    worker.deadline = TimePoint::max();
    --unfinished_;
    ++finished_;
  }
}

}  // namespace roost
