#include "io/event_loop.h"

#include <malloc.h>
#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <future>

#include "base/exception_text.h"

namespace roost {
namespace {

// A pool that has grown is emptied this much later, so memory returns after a burst.
constexpr Duration kTrimAfter = std::chrono::seconds(2);
constexpr std::size_t kLargeBurst = std::size_t{16} << 20;

}  // namespace

EventLoop::EventLoop(const std::string& name, Log log, Duration poll_window, std::size_t index,
                     std::shared_ptr<ManualClock> manual_clock, std::uint64_t seed)
    : log_(std::move(log)),
      index_(index),
      manual_clock_(std::move(manual_clock)),
      engine_(std::make_unique<Engine>()),
      random_(seed),
      poll_policy_(poll_window),
      thread_([this] { run(); }) {
  pthread_setname_np(thread_.native_handle(), name.c_str());
}

bool EventLoop::has_passed(TimePoint time) const {
  constexpr Duration kMostCoarseLag = std::chrono::milliseconds(50);  // Five of the longest kernel ticks.
  timespec coarse{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
  const TimePoint latest(std::chrono::seconds(coarse.tv_sec) + Duration(coarse.tv_nsec) + kMostCoarseLag);
  return (manual_clock_ || time <= latest) && time <= now();
}

bool EventLoop::post(std::function<void()> task) {
  const std::scoped_lock lock(posting_);
  if (stopping_) return false;
  if (manual_clock_ && current_ != this) manual_clock_->queue(std::exchange(task, [] {}));
  asio::post(context(), std::move(task));
  return true;
}

void EventLoop::run_and_wait(const std::function<void()>& task) {
  auto shared = std::make_shared<std::packaged_task<void()>>(task);
  auto done = shared->get_future();
  if (post([shared] { (*shared)(); })) done.get();
}

void EventLoop::stop() {
  if (!thread_.joinable()) return;
  post([this] {
    const std::scoped_lock lock(posting_);
    stopping_ = true;
    // Others' tasks may have been queued behind this one.
    while (auto task = manual_clock_ ? manual_clock_->take_task() : nullptr) {
      asio::post(context(), std::move(task));
    }
    asio::post(context(), [this] { context().stop(); });
  });
  thread_.join();
  engine_.reset();
}

void EventLoop::run() {
  current_ = this;
  buffers_.emplace([this] { on_pool_growth(); });
  const auto work = asio::make_work_guard(context());
  while (!context().stopped()) {
    try {
      manual_clock_ ? run_by_manual_clock() : static_cast<void>(context().run());
    } catch (...) {
      log_.error("a task on the event loop threw: {}", exception_text(std::current_exception()));
    }
  }
  buffers_.reset();
}

void EventLoop::on_pool_growth() {
  most_kept_ = std::max(most_kept_, buffers_->kept_bytes());
  if (!trim_buffers_.pending()) trim_buffers_.start(timers_, now() + kTrimAfter);
}

// Once it has freed large blocks, glibc keeps what is freed. Asking for that back is slow in a large heap, so
// it is done only when a large burst is over, and not on the loop.
void EventLoop::trim_memory() {
  if (buffers_->kept_bytes() > BufferPool::kBytesAlwaysKept) {
    buffers_->clear();
    trim_buffers_.start(timers_, now() + kTrimAfter);
  } else if (std::exchange(most_kept_, 0) >= kLargeBurst) {
    trimmer_.submit([] { malloc_trim(0); });
  }
}

void EventLoop::run_by_manual_clock() {
  // After this much real time, a worker is taken to be blocked on something of the test's.
  constexpr Duration kPatience = std::chrono::seconds(5);
  for (bool impatient = false; !context().stopped();) {
    impatient = impatient && manual_clock_->anyone_waiting();
    const bool may_jump = impatient || manual_clock_->everyone_waiting();
    if (context().poll() != 0) continue;
    const TimePoint due = timers_.next_due();
    if (due <= now()) {
      timers_.expire(now());
    } else if (const auto task = manual_clock_->take_task()) {
      task();
    } else if (may_jump && due != TimePoint::max()) {
      manual_clock_->jump_to(due);
    } else {
      impatient = context().run_one_for(kPatience) == 0;
    }
  }
}

void EventLoop::recount(int waiting, int working) {
  manual_clock_->count_waiting(waiting);
  manual_clock_->count_working(working);
  const std::scoped_lock lock(posting_);
  if (!stopping_) asio::post(context(), [] {});
}

void EventLoop::wake_at(TimePoint time) {
  if (manual_clock_) return;
  engine_->alarm.expires_at(time);
  engine_->alarm.async_wait([this](boost::system::error_code cancelled) {
    if (!cancelled) timers_.expire(now());
  });
}

void EventLoop::worked(std::size_t bytes, TimePoint arrived) {
  const TimePoint done = now();
  poll_policy_.worked(bytes, arrived, done);
  if (!polling_ && poll_policy_.should_poll(done)) poll();
}

void EventLoop::wrote() {
  if (!poll_policy_.polling()) return;
  poll_policy_.expect_input(now());
  if (!polling_) poll();
}

// While a task is queued, Asio looks at its descriptors without sleeping.
void EventLoop::poll() {
  polling_ = true;
  defer([this] {
    polling_ = false;
    if (!poll_policy_.should_poll(now())) return;
    std::this_thread::yield();  // The work that we wait for may come from a thread that needs this core.
    poll();
  });
}

asio::awaitable<void> sleep_until_stopped(std::stop_token stop) {
  const auto timer =
      std::make_shared<asio::steady_timer>(co_await asio::this_coro::executor, TimePoint::max());
  const std::stop_callback wake(std::move(stop),
                                [timer] { asio::post(timer->get_executor(), [timer] { timer->cancel(); }); });
  boost::system::error_code woken;
  co_await timer->async_wait(asio::redirect_error(asio::use_awaitable, woken));
}

}  // namespace roost
