#include <deque>
#include <future>
#include <map>

#include "io/countdown.h"
#include "io/cpu.h"
#include "io/loop_group.h"
#include "io/task_group.h"
#include "io/worker_pool.h"
#include "roost/call/stream_core.h"
#include "roost/io/sleep.h"
#include "runtime/vital_signs.h"
#include "support/captured_log.h"
#include "support/eventually.h"
#include "support/matchers.h"
#include "support/scratch.h"

namespace roost::test {
namespace {

constexpr TimePoint kStart{};

TEST(TimerQueue, FiresWhatIsDueInOrderWhateverIsStartedOrCancelled) {
  Random random(5);
  TimePoint wake = TimePoint::max();
  TimerQueue queue([&](TimePoint at) { wake = at; });
  std::map<std::size_t, TimePoint> pending;
  std::vector<TimePoint> fired;
  std::deque<Timer> timers;
  for (std::size_t index = 0; index < 50; ++index) {
    timers.emplace_back([&, index] { fired.push_back(pending.extract(index).mapped()); });
  }
  TimePoint now = kStart;
  for (int step = 0; step < 20'000; ++step) {
    const std::size_t index = random() % timers.size();
    if (random() % 4 == 0) {
      timers[index].cancel();
      pending.erase(index);
    } else {
      timers[index].start(queue, pending[index] = now + (random() % 2 == 0 ? 30 : 1 + random() % 60) * 1ms);
    }
    now += 1ms;
    if (wake <= now) queue.expire(now);
    for (const auto& [waiting, due] : pending) ASSERT_GT(due, now);
    ASSERT_TRUE(fired.empty() || fired.back() <= now);
  }
  EXPECT_GT(fired.size(), 1000U);
  EXPECT_TRUE(std::is_sorted(fired.begin(), fired.end()));
}

TEST(TimerQueue, SetsTheSystemTimerOnceForARunOfCallsThatFinishInTime) {
  int wakes = 0;
  TimerQueue queue([&](TimePoint /*at*/) { ++wakes; });
  for (int call = 0; call < 1000; ++call) Timer([] {}).start(queue, kStart + 3s + call * 1ms);
  EXPECT_EQ(wakes, 1);
}

TEST(TimerQueue, ACallbackMayDestroyItsOwnTimerOrThrow) {
  TimePoint wake;
  TimerQueue queue([&](TimePoint at) { wake = at; });
  std::unique_ptr<Timer> doomed;
  doomed = std::make_unique<Timer>([&] { doomed.reset(); });
  Timer throwing([] { throw std::runtime_error("from a timer"); });
  Timer later([] {});
  doomed->start(queue, kStart + 1s);
  throwing.start(queue, kStart + 2s);
  later.start(queue, kStart + 3s);
  EXPECT_THROW(queue.expire(kStart + 2s), std::runtime_error);
  EXPECT_EQ(doomed, nullptr);
  EXPECT_EQ(wake, kStart + 3s);
}

class EventLoopTest : public ::testing::Test {
 protected:
  CapturedLog log;
  EventLoop loop{"test-loop", Log({log.logger()})};
};

TEST_F(EventLoopTest, RunsEveryAcceptedTaskInOrderAndNoneAfterStopping) {
  std::vector<int> ran;
  for (int task = 0; task < 1000; ++task) ASSERT_TRUE(loop.post([&ran, task] { ran.push_back(task); }));
  loop.stop();
  EXPECT_FALSE(loop.post([&ran] { ran.clear(); }));
  EXPECT_EQ(ran.size(), 1000U);
  EXPECT_TRUE(std::is_sorted(ran.begin(), ran.end()));
}

TEST_F(EventLoopTest, RunsATimerOnItsThreadAndNotEarly) {
  const Countdown fired;
  const TimePoint due = loop.now() + 20ms;
  Timer timer([&] {
    EXPECT_EQ(EventLoop::current(), &loop);
    EXPECT_GE(loop.now(), due);
    fired.arrive();
  });
  loop.post([&] { timer.start(loop.timers(), due); });
  EXPECT_TRUE(fired.wait_for(kPatience));
  loop.stop();
}

TEST_F(EventLoopTest, ATimeHasPassedFromTheMomentThatItsClockShowsIt) {
  EXPECT_TRUE(loop.has_passed(loop.now()));
  EXPECT_TRUE(loop.has_passed(loop.now() - 1h));
  EXPECT_FALSE(loop.has_passed(loop.now() + 1h));
  const TimePoint soon = loop.now() + 20ms;
  const bool passed = loop.has_passed(soon);
  EXPECT_TRUE(!passed || loop.now() >= soon);
}

TEST_F(EventLoopTest, LogsATaskThatThrowsAndGoesOn) {
  loop.post([] { throw std::runtime_error("oops"); });
  loop.run_and_wait([this] { EXPECT_TRUE(log.has("a task on the event loop threw: oops")); });
}

asio::awaitable<void> throw_later() {
  co_await sleep_until(Clock::now());
  throw std::runtime_error("from a coroutine");
}

TEST_F(EventLoopTest, ATaskGroupReportsFailuresAndCancelsAndAwaitsTheRest) {
  TaskGroup tasks(loop);
  const Countdown empty;
  loop.post([&] {
    tasks.spawn(throw_later());
    tasks.spawn(sleep_until(loop.now() + 1h));
    tasks.when_empty([empty] { empty.arrive(); });
  });
  ASSERT_TRUE(eventually([&] { return log.has("threw"); }));
  EXPECT_FALSE(empty.wait_for(0s));
  loop.post([&] { tasks.cancel(); });
  EXPECT_TRUE(empty.wait_for(kPatience));
  EXPECT_THAT(log.lines_with("threw"), ElementsAre("a task threw: from a coroutine"));
  loop.stop();
}

// One direction of a stream, whose messages and credit arrive only when the test says.
class DelayedStream final : public detail::StreamOutlet {
 public:
  using Core = detail::StreamCore;
  static constexpr std::size_t kLargest = std::size_t{1} << 19;

  explicit DelayedStream(EventLoop& loop)
      : writer(std::make_shared<Core>(loop, Core::End::caller, kLargest)),
        reader(std::make_shared<Core>(loop, Core::End::handler, kLargest)) {
    writer->open(*this, 1);
    reader->open(*this, 1);
  }

  std::shared_ptr<Core> writer;
  std::shared_ptr<Core> reader;
  std::deque<Buffer> messages;
  std::deque<std::uint32_t> credits;

 private:
  void send_message(std::uint64_t /*id*/, const Buffer& message, std::optional<bool> /*gzip*/) override {
    messages.push_back(message.share());
  }
  void send_end(std::uint64_t /*id*/) override {}
  void send_credit(std::uint64_t /*id*/, std::uint32_t bytes) override { credits.push_back(bytes); }
  std::size_t peer_message_limit() const override { return kLargest; }
};

void stream_at_random(EventLoop& loop, Random& random, std::size_t largest) {
  using Core = DelayedStream::Core;
  DelayedStream stream(loop);
  std::deque<std::string> unread;
  std::int64_t held = 0;
  for (int step = 0; step < 3000; ++step) {
    const std::size_t event = random.below(8);
    if (event < 3) {
      const std::string text(random.below(largest), static_cast<char>(step));
      Result<Buffer> message = Buffer::copy_of(text);
      if (stream.writer->try_write(message) == Core::Step::done) {
        ASSERT_LT(held, Core::kWindow);
        held += std::ssize(unread.emplace_back(text)) + Core::kMessageCost;
      } else if (stream.credits.empty()) {
        ASSERT_GT(held, Core::kWindow / 2) << "the writer waits for credit that has not been sent";
      }
    } else if (event < 5 && !stream.messages.empty()) {
      ASSERT_TRUE(stream.reader->receive({stream.messages.front().view()}, false));
      stream.messages.pop_front();
    } else if (event == 5 && !stream.credits.empty()) {
      stream.writer->receive_credit(stream.credits.front());
      stream.credits.pop_front();
    } else if (detail::StoredMessage read; event == 6 && stream.reader->try_read(read) == Core::Step::done) {
      ASSERT_TRUE(read.flat.view() == unread.front());
      held -= std::ssize(unread.front()) + Core::kMessageCost;
      unread.pop_front();
    }
  }
}

TEST_F(EventLoopTest, AStreamsCreditBoundsWhatIsUnreadAndNeverStallsWhateverTheSizesAndDelays) {
  Random random(8);
  for (std::size_t largest = DelayedStream::kLargest; largest > 500; largest /= 2) {
    loop.run_and_wait([&] { stream_at_random(loop, random, largest); });
  }
}

TEST(LoopGroup, KeepsAThreadOnOneLoopAndALoopOnItself) {
  const LoopGroup loops(3, Log(), {});
  const LoopGroup others(3, Log(), {});
  EXPECT_EQ(&loops.for_this_thread(), &loops.for_this_thread());
  loops[2].run_and_wait([&] {
    EXPECT_EQ(&loops.for_this_thread(), &loops[2]);
    EXPECT_EQ(others.local(), nullptr);
  });
}

TEST(WorkerPool, RefusesWhatItsThreadsAndQueueCannotHoldAndRunsTheRest) {
  const Countdown release;
  std::atomic<int> ran = 0;
  {
    WorkerPool pool(2, 3);
    const auto work = [&] {
      release.wait();
      ++ran;
    };
    for (int job = 0; job < 5; ++job) EXPECT_TRUE(pool.submit(work));
    EXPECT_FALSE(pool.submit(work));
    release.arrive();
  }
  EXPECT_EQ(ran, 5);
}

TEST(WorkerPool, IsAllOverdueOnlyWhenEveryWorkerIsPastItsDeadline) {
  const Countdown release;
  std::atomic<int> started = 0;
  WorkerPool pool(2, 0);
  const auto work = [&] {
    ++started;
    release.wait();
  };
  pool.queue({work, kStart + 1s});
  pool.wake();
  EXPECT_TRUE(eventually([&] { return started == 1; }));
  EXPECT_FALSE(pool.all_overdue(kStart + 1h));
  pool.queue({work, kStart + 9s});
  pool.wake();
  EXPECT_TRUE(eventually([&] { return started == 2; }));
  EXPECT_FALSE(pool.all_overdue(kStart + 5s));
  EXPECT_TRUE(pool.all_overdue(kStart + 10s));
  release.arrive();
  EXPECT_TRUE(eventually([&] { return !pool.all_overdue(kStart + 10s); }));
}

TEST(VitalSigns, APoolWhoseWorkersAreAllOverdueIsStuckOnlyIfItFinishesNothing) {
  LoopGroup loops(1, Log(), {});
  const std::array releases{Countdown(), Countdown()};
  std::atomic<int> started = 0;
  std::list<WorkerPool> pools;
  WorkerPool& pool = pools.emplace_back(1, 1);
  VitalSigns signs(loops, pools);
  const auto stuck = [&] {
    loops[0].run_and_wait([] {});
    return signs.check(kStart + 1h).has_value();
  };
  for (const Countdown& release : releases) {
    const auto work = [&started, release] {
      ++started;
      release.wait();
    };
    pool.queue({work, kStart + 1s});
  }
  pool.wake();
  EXPECT_TRUE(eventually([&] { return started == 1; }));
  EXPECT_TRUE(stuck());
  releases[0].arrive();
  EXPECT_TRUE(eventually([&] { return started == 2; }));
  EXPECT_FALSE(stuck());
  EXPECT_TRUE(stuck());
  releases[1].arrive();
}

TEST(CpuQuota, IsReadFromEitherKindOfControlGroup) {
  const Scratch files;
  EXPECT_EQ(cpu_quota(files.path()), std::nullopt);
  files.write("cpu/cpu.cfs_period_us", "100000\n");
  files.write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(files.path()), std::nullopt);
  files.write("cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(files.path()), 1U);
  files.write("cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(files.path()), std::nullopt);
  files.write("cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(files.path()), 3U);
}

TEST(WorkerPool, TakesTheNewestFirstWhileTheOldestHasSpentHalfItsTime) {
  const auto order = [](Duration waited, TimePoint last_deadline) {
    std::string ran;
    {
      WorkerPool pool(1, 9);
      std::promise<void> queued;
      pool.submit([all = queued.get_future().share()] { all.wait(); });
      const TimePoint now = Clock::now();
      pool.queue({[&ran] { ran += 'a'; }, now + 1h, now - waited});
      pool.queue({[&ran] { ran += 'b'; }, last_deadline, now});
      queued.set_value();
    }
    return ran;
  };
  EXPECT_EQ(order(1min, Clock::now() + 2h), "ab");
  EXPECT_EQ(order(2h, Clock::now() + 2h), "ba");
  EXPECT_EQ(order(2h, TimePoint::max()), "ab");
}

}  // namespace
}  // namespace roost::test
