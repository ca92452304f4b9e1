#include "io/worker_pool.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>

#include "policy/turn.h"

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

bool WorkerPool::submit(std::function<void()> work) {
  const bool queued = queue({std::move(work)});
  if (queued) wake();
  return queued;
}

bool WorkerPool::queue(Job job) {
  const std::scoped_lock lock(mutex_);
  if (stopping_ || unfinished_ >= most_threads_ + queue_size_) return false;
  if (unfinished_ >= workers_.size() && workers_.size() < most_threads_) add_worker();
  if (workers_.empty()) return false;
  queue_.push_back(std::move(job));
  ++unfinished_;
  return true;
}

void WorkerPool::wake() {
  std::unique_lock lock(mutex_);
  wake_and_unlock(lock);
}

// One thread wakes at a time, and wakes the next if it leaves jobs behind. So a batch of quick jobs costs few
// wake-ups, and no job waits behind one that blocks.
void WorkerPool::wake_and_unlock(std::unique_lock<std::mutex>& lock) {
  const bool wanted = !queue_.empty() && asleep_ != 0 && !std::exchange(waking_, true);
  lock.unlock();
  if (wanted) wake_.notify_one();
}

WorkerPool::Job WorkerPool::take() {
  const bool newest = queue_.size() > 1 && queue_.back().deadline != TimePoint::max() &&
                      is_overtaken(queue_.front().queued_at, queue_.front().deadline, Clock::now());
  Job job = std::move(newest ? queue_.back() : queue_.front());
  newest ? queue_.pop_back() : queue_.pop_front();
  return job;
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
    while (queue_.empty()) {
      if (stopping_) return;
      ++asleep_;
      wake_.wait(lock);
      --asleep_;
      waking_ = false;
    }
    Job job = take();
    worker.deadline = job.deadline;
    wake_and_unlock(lock);
    std::exchange(job.work, nullptr)();
    lock.lock();
    worker.deadline = TimePoint::max();
    --unfinished_;
    ++finished_;
  }
}

}  // namespace roost
