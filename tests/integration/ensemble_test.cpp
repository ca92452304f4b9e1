// Deploys, crashes and outages under load. Each test prints what it saw.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_future.hpp>
#include <csignal>
#include <iostream>

#include "integration/zookeeper_test.h"

namespace roost::test {
namespace {

constexpr int kCallers = 256;
constexpr std::size_t kCallsASecond = 4000;

// Calls that take 5 ms each, at a steady rate as far as the callers keep up.
class Load {
 public:
  struct Call {
    std::string address;  // Of its first attempt if it failed. Empty while it is in flight.
    std::optional<Error> failure;
  };

  Load(Runtime& runtime, bool idempotent)
      : client_(runtime.client<lab::LedgerClient>()), idempotent_(idempotent) {
    while (callers_.size() < kCallers) {
      const TimePoint first = started_ + kPeriod * callers_.size() / kCallers;
      callers_.push_back(asio::co_spawn(runtime.executor(), keep_calling(first), asio::use_future));
    }
  }
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  ~Load() { stop(); }

  // Waits until that many more calls have begun, and gives how many have in all.
  std::size_t pass(std::size_t calls) const {
    const std::size_t goal = begun_ + calls;
    if (!eventually([&] { return begun_ >= goal; })) throw std::runtime_error("the calls have stalled");
    return goal;
  }

  // The part of the calls in that range which went to `address`, or have no answer yet.
  double share(const std::string& address, std::size_t from, std::size_t to) {
    const std::scoped_lock lock(mutex_);
    const auto range = std::span(calls_).subspan(from, to - from);
    const auto count = std::count_if(range.begin(), range.end(), [&](const Call& call) {
      return call.address == address || call.address.empty();
    });
    return static_cast<double>(count) / static_cast<double>(range.size());
  }

  // Ends the load, and gives its failures.
  std::vector<Error> finish() {
    stop();
    std::vector<Error> failures;
    for (const Call& call : calls_) {
      if (call.failure) failures.push_back(*call.failure);
    }
    const std::chrono::duration<double> time = Clock::now() - started_;
    std::cout << fmt::format("{} calls, {:.0f} a second, {} failed\n", calls_.size(),
                             static_cast<double>(calls_.size()) / time.count(), failures.size());
    return failures;
  }
  std::size_t begun() const { return begun_; }

 private:
  static constexpr Duration kPeriod = Duration(1s) * kCallers / kCallsASecond;

  void stop() {
    stopping_ = true;
    for (const auto& caller : callers_) caller.wait();
  }

  std::size_t begin() {
    const std::scoped_lock lock(mutex_);
    calls_.emplace_back();
    return begun_++;
  }

  void end(std::size_t index, const Result<lab::Note>& reply) {
    const std::scoped_lock lock(mutex_);
    if (!reply) calls_[index].failure = reply.error();
    if (reply || !reply.error().attempts().empty()) {
      calls_[index].address = reply ? reply->served_by() : reply.error().attempts()[0].address;
    }
  }

  asio::awaitable<void> keep_calling(TimePoint next) {
    const lab::Note request = note("", 5);
    for (; !stopping_; next = std::max(next + kPeriod, Clock::now())) {
      co_await sleep_until(next);
      const std::size_t index = begin();
      auto call = idempotent_ ? client_.Get(request) : client_.Charge(request);
      end(index, co_await std::move(call));
    }
  }

  const lab::LedgerClient client_;
  const bool idempotent_;
  const TimePoint started_ = Clock::now();
  std::mutex mutex_;
  std::vector<Call> calls_;
  std::atomic<std::size_t> begun_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::future<void>> callers_;
};

class EnsembleTest : public ::testing::Test {
 protected:
  EnsembleTest() {
    for (std::size_t index = 0; index < 3; ++index) start(index);
    EXPECT_TRUE(eventually([this] { return caller.runtime.lookup("lab.Ledger")->providers.size() == 3; }));
  }

  // The default policies, but for a warm-up that would outlast a test.
  Settings callers_settings() const {
    Settings settings = patient_settings();
    settings.threads = 1;
    settings.registry = "zk://" + ensemble.addresses();
    settings.zookeeper.session_timeout = 6s;
    settings.client.routing = {.warm_up = 1s};
    settings.client.avoidance = {};
    return settings;
  }

  void start(std::size_t index) {
    servers.at(index)
        .emplace(std::vector<std::string>{program("ledger-server"), "--registry",
                                          "zk://" + ensemble.addresses(), "--session-timeout", "6s",
                                          "--registry-wait", "500ms", "--listen", address(index)})
        .await("started");
  }

  // Gives how often its handlers ran.
  std::size_t stop(std::size_t index) {
    Process& server = *servers.at(index);
    server.signal(SIGTERM);
    EXPECT_EQ(server.wait(), 0) << server.output();
    EXPECT_THAT(server.output(), HasSubstr("callers confirmed, in-flight 0"));
    return std::stoul(server.await("handler runs: "));
  }

  std::size_t restart_each(const Load& load) {
    std::size_t runs = 0;
    for (std::size_t index = 0; index < 3; ++index) {
      load.pass(kCallsASecond / 2);
      runs += stop(index);
      start(index);
    }
    return runs;
  }

  std::string address(std::size_t index) const { return ports.at(index).address(); }

  void tune(std::size_t index, const lab::Note& how) {
    ASSERT_THAT(caller.runtime.client<lab::LedgerClient>(address(index)).blocking().Tune(how), Succeeds());
  }

  void expect_avoided_until_healed(const std::function<void()>& harm, const std::function<void()>& heal) {
    Load load(caller.runtime, false);
    load.pass(kCallsASecond);
    harm();
    const std::size_t from = load.pass(kCallsASecond);
    const std::size_t to = load.pass(3 * kCallsASecond);
    heal();
    const TimePoint healed = Clock::now();
    double regained = 0;
    EXPECT_TRUE(eventually([&] {
      const std::size_t first = load.begun();
      return (regained = load.share(address(0), first, load.pass(kCallsASecond / 2))) > 0.31;
    }));
    const Duration healing = Clock::now() - healed;
    load.finish();
    EXPECT_LT(load.share(address(0), from, to), 0.02);
    std::cout << fmt::format("its share: {:.2f}% after a second; {:.0f}% within {} of healing\n",
                             100 * load.share(address(0), from, to), 100 * regained,
                             format_duration(healing));
  }

  Ensemble ensemble;
  const std::array<Socket, 3> ports{Socket::reserve(), Socket::reserve(), Socket::reserve()};
  std::array<std::optional<Process>, 3> servers;
  Node caller{callers_settings()};
};

TEST_F(EnsembleTest, ARollingRestartLosesAndRepeatsNoCall) {
  Load load(caller.runtime, false);
  const std::size_t runs = restart_each(load);
  load.pass(kCallsASecond);
  EXPECT_THAT(load.finish(), IsEmpty());
  EXPECT_EQ(runs + stop(0) + stop(1) + stop(2), load.begun());
  EXPECT_THAT(servers[0]->output(), ::testing::ContainsRegex("deregistered\n.*1/1 callers confirmed"));
}

TEST_F(EnsembleTest, NoCallFailsWithoutTheLeaderOrAllOfZooKeeperOrItsData) {
  Load load(caller.runtime, false);
  load.pass(kCallsASecond / 2);
  std::find_if(ensemble.servers.begin(), ensemble.servers.end(), std::mem_fn(&ZooKeeperServer::leads))
      ->kill();
  ASSERT_TRUE(eventually([&] {
    return std::any_of(ensemble.servers.begin(), ensemble.servers.end(),
                       std::mem_fn(&ZooKeeperServer::leads));
  }));
  load.pass(kCallsASecond);

  for (ZooKeeperServer& server : ensemble.servers) {
    server.kill();
    server.wipe();
  }
  const std::size_t runs = restart_each(load);

  ensemble.start();
  const Observer tree(ensemble.servers.front());
  const std::set all{address(0), address(1), address(2)};
  EXPECT_TRUE(eventually([&] { return tree.children("/register/lab.Ledger") == all; }));
  tree.put("/register/lab.Ledger/127.0.0.1:1", R"({"weight": 0})");
  EXPECT_TRUE(eventually([&] { return caller.runtime.lookup("lab.Ledger")->providers.size() == 4; }));
  load.pass(kCallsASecond);
  EXPECT_THAT(load.finish(), IsEmpty());
  EXPECT_EQ(runs + stop(0) + stop(1) + stop(2), load.begun());
}

TEST_F(EnsembleTest, AKilledServerFailsOnlyItsCallsInFlightAndNoneThatIsIdempotent) {
  for (const bool idempotent : {false, true}) {
    Load load(caller.runtime, idempotent);
    const std::size_t victim = idempotent ? 1 : 0;
    load.pass(kCallsASecond);
    servers.at(victim)->signal(SIGKILL);
    servers.at(victim)->wait();
    load.pass(kCallsASecond);
    const std::vector<Error> failures = load.finish();
    EXPECT_LE(failures.size(), idempotent ? 0 : kCallers);
    for (const Error& failure : failures) {
      EXPECT_EQ(failure.execution(), Execution::may_have_run) << failure;
      EXPECT_EQ(failure.attempts().back().address, address(victim)) << failure;
    }
    start(victim);
  }
}

TEST_F(EnsembleTest, AFrozenServerIsAvoided) {
  expect_avoided_until_healed([this] { servers[0]->signal(SIGSTOP); },
                              [this] { servers[0]->signal(SIGCONT); });
}

TEST_F(EnsembleTest, AFailingServerIsAvoided) {
  expect_avoided_until_healed([this] { tune(0, note("fail")); }, [this] { tune(0, {}); });
}

TEST_F(EnsembleTest, ATenTimesSlowerServerIsAvoided) {
  expect_avoided_until_healed([this] { tune(0, note("", 45)); }, [this] { tune(0, {}); });
}

}  // namespace
}  // namespace roost::test
