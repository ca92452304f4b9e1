#include "io/loop_group.h"

#include <pthread.h>

#include <atomic>

namespace roost {
namespace {

std::atomic<unsigned> forks = 0;

unsigned count_forks() {
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace

LoopGroup::LoopGroup(std::size_t count, const Log& log, Duration poll_window)
    : forks_at_start_(count_forks()) {
  for (std::size_t index = 0; index < count; ++index) {
    loops_.push_back(
        std::make_unique<EventLoop>(fmt::format("roost-loop-{}", index), log, poll_window, index));
  }
}

LoopGroup::LoopGroup(const Log& log, std::shared_ptr<ManualClock> clock, std::uint64_t seed)
    : forks_at_start_(count_forks()) {
  loops_.push_back(
      std::make_unique<EventLoop>("roost-loop-0", log, Duration::zero(), 0, std::move(clock), seed));
}

EventLoop& LoopGroup::for_outside_thread() const {
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t thread_number = threads_seen++;
  return *loops_[thread_number % size()];
}

bool LoopGroup::inherited() const { return forks.load(std::memory_order_relaxed) != forks_at_start_; }

void LoopGroup::stop() {
  for (const auto& loop : loops_) loop->stop();
}

Status check_may_block(std::string_view what) {
  if (EventLoop::current() == nullptr) return {};
  return failed_precondition(fmt::format("{} would block the event loop that it was made on", what));
}

}  // namespace roost
