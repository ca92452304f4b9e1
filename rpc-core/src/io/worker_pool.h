#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "roost/base/time.h"

namespace roost {

// Threads for work that may block, started as they are needed, behind a bounded queue. Thread-safe.
class WorkerPool {
 public:
  struct Job {
    std::function<void()> work;  // It must not throw.
    // Running past it makes a thread overdue. Only jobs that have one are ever taken out of order.
    TimePoint deadline = TimePoint::max();
    TimePoint queued_at{};
  };

  WorkerPool(std::size_t threads, std::size_t queue_size, std::string name = {})
      : name_(std::move(name)), most_threads_(threads), queue_size_(queue_size) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  // Runs what is queued, and joins the threads.
  ~WorkerPool();

  // Each is false if the queue is full. A job that is only queued may wait until `wake`, which then serves a
  // batch.
  bool submit(std::function<void()> work);
  bool queue(Job job);
  void wake();

  // True if every thread that the pool may have is in work that is past its deadline.
  bool all_overdue(TimePoint now) const;
  bool has_room() const { return unfinished() < most_threads_ + queue_size_; }
  // The jobs that are queued or running.
  std::size_t unfinished() const;

  // For a job whose time starts when it does.
  void move_deadline_of_this_thread(TimePoint deadline);

  // How many jobs have ended.
  std::uint64_t finished() const;

  bool owns_this_thread() const;
  const std::string& name() const { return name_; }
  std::size_t threads() const { return most_threads_; }
  std::size_t queue_size() const { return queue_size_; }

 private:
  struct Worker {
    std::thread thread;
    TimePoint deadline = TimePoint::max();
  };

  void add_worker();
  void serve(Worker& worker);
  Job take();
  void wake_and_unlock(std::unique_lock<std::mutex>& lock);

  const std::string name_;
  const std::size_t most_threads_;
  const std::size_t queue_size_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> queue_;
  std::list<Worker> workers_;
  std::size_t unfinished_ = 0;  // Queued or running.
  std::uint64_t finished_ = 0;
  std::size_t asleep_ = 0;
  bool waking_ = false;
  bool stopping_ = false;
};

}  // namespace roost
