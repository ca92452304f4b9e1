#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "base/random.h"
#include "io/manual_clock.h"
#include "io/poll_policy.h"
#include "io/pool_allocator.h"
#include "io/socket_watch.h"
#include "io/worker_pool.h"
#include "roost/base/buffer.h"
#include "roost/base/log.h"
#include "roost/io/asio.h"
#include "roost/io/timer.h"

namespace roost {

// One thread running one io_context. Whatever belongs to a loop is touched only on its thread.
class EventLoop {
 public:
  // Starts the thread. `index` is the loop's place in its group.
  EventLoop(const std::string& name, Log log, Duration poll_window = {}, std::size_t index = 0,
            std::shared_ptr<ManualClock> manual_clock = nullptr, std::uint64_t seed = fresh_seed());
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop() { stop(); }

  // The loop whose thread this is, or null.
  static EventLoop* current() { return current_; }

  // For any thread.

  // Runs `task` on the loop, after those posted before it. False once the loop is stopping: then it never
  // runs.
  bool post(std::function<void()> task);
  // Runs `task` on the loop and waits for it. Not for the loop's own thread.
  void run_and_wait(const std::function<void()>& task);
  // Runs the tasks posted so far, joins the thread, and destroys the operations still pending.
  void stop();

  // Valid until `stop`.
  asio::io_context& context() { return engine_->context; }
  const asio::any_io_executor& executor() const { return engine_->executor; }

  const Log& log() const { return log_; }
  std::size_t index() const { return index_; }
  // The clock of everything that runs on this loop.
  TimePoint now() const { return manual_clock_ ? manual_clock_->now() : Clock::now(); }
  // Much cheaper than comparing with `now`, for a time that is far off.
  bool has_passed(TimePoint time) const;
  bool has_manual_clock() const { return manual_clock_ != nullptr; }
  // Of those that are established, for metrics. Only the loop writes them.
  struct Connections {
    std::atomic<int> accepted = 0;
    std::atomic<int> dialled = 0;
  };
  Connections& connections() { return connections_; }

  // These tell a manual clock when it may move. A thread posts what it has for the loop first.
  void count_waiting(int change) {
    if (manual_clock_) recount(change, 0);
  }
  void count_working(int change) {
    if (manual_clock_) recount(0, change);
  }

  // For the loop's thread.

  bool stopping() const { return stopping_; }
  TimerQueue& timers() { return timers_; }
  SocketWatch& sockets() { return engine_->sockets; }
  // Runs `task` after what is queued now.
  template <class Task>
  void defer(Task task) {
    asio::post(context(), pooled(std::move(task)));
  }
  Random& random() { return random_; }
  // A new span under `parent`, or if that is not valid, the first of a new trace.
  Span span_under(const Span& parent) {
    if (parent.valid()) return {parent.trace, ids_() | 1, parent.id, parent.flags};
    return {{ids_(), ids_()}, ids_() | 1};
  }

  // Reports that input which arrived at `arrived` has been dealt with.
  void worked(std::size_t bytes, TimePoint arrived);
  // Reports output that no input led to at once.
  void wrote();

 private:
  struct Engine {
    asio::io_context context{1};
    asio::any_io_executor executor{context.get_executor()};
    asio::steady_timer alarm{context};
    SocketWatch sockets{context};
  };

  static inline constinit thread_local EventLoop* current_ = nullptr;

  void run();
  void run_by_manual_clock();
  void recount(int waiting, int working);
  void wake_at(TimePoint time);
  void poll();
  void on_pool_growth();
  void trim_memory();

  Log log_;
  std::size_t index_;
  std::shared_ptr<ManualClock> manual_clock_;
  TimerQueue timers_{[this](TimePoint time) { wake_at(time); }};
  std::unique_ptr<Engine> engine_;
  Random random_;
  Random ids_{fresh_seed()};
  Connections connections_;

  PollPolicy poll_policy_;
  bool polling_ = false;

  std::optional<BufferPool> buffers_;
  Timer trim_buffers_{[this] { trim_memory(); }};
  std::size_t most_kept_ = 0;  // Since memory was last quiet.
  WorkerPool trimmer_{1, 0};

  std::mutex posting_;
  bool stopping_ = false;  // Written on the loop's thread, under `posting_`.
  std::thread thread_;
};

// Suspends a coroutine until any thread requests a stop. Cancelling it makes the next co_await throw.
asio::awaitable<void> sleep_until_stopped(std::stop_token stop);

}  // namespace roost
