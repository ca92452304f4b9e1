#include <fcntl.h>

#include <boost/asio/steady_timer.hpp>
#include <filesystem>

#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

using wire::FrameType;

std::ptrdiff_t entries_in(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

TEST(Starting, ATakenPortIsAnErrorAndNothingIsListed) {
  const Socket taken = Socket::listen();
  Node node;
  LabBench bench(node.runtime);
  Server server(node.runtime, {.listen = taken.address()});
  server.add(bench);
  EXPECT_THAT(server.start(),
              Fails(Code::unavailable, "cannot listen on " + taken.address() + ": Address already in use"));
  EXPECT_THAT(server.run(), Fails(Code::failed_precondition, "only once"));
  EXPECT_THAT(node.runtime.lookup("lab.Lab")->providers, IsEmpty());
}

TEST(Starting, EachMistakeIsNamed) {
  LabServer running;
  EXPECT_THAT(running.server.start(), Fails(Code::failed_precondition, "only once"));
  EXPECT_THROW(running.server.add(running.bench), Exception);
  EXPECT_THAT(Server(running.runtime).start(), Fails(Code::failed_precondition, "no service"));

  Server twice(running.runtime);
  twice.add(running.bench);
  twice.add(running.bench);
  EXPECT_THAT(twice.start(), Fails(Code::already_exists, "lab.Lab is served already"));

  Settings settings;
  settings.registry = "localhost:2181";
  EXPECT_THAT([&] { const Runtime runtime(settings); },
              ::testing::ThrowsMessage<Exception>(HasSubstr("registry: it is not a registry")));
}

TEST(Stopping, AnnouncesItRefusesLatecomersAndFinishesCallsInFlight) {
  LabServer server;
  FramePeer peer = FramePeer::dial(server.server.address());
  peer.socket.send(request_bytes(1, "lab.Lab/Block", ""));
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  auto stopped = std::async(std::launch::async, [&] { return server.server.stop(); });

  peer.expect(FrameType::drain);
  EXPECT_THAT(server.runtime.lookup("lab.Lab")->providers, IsEmpty());
  peer.socket.send(request_bytes(3, "lab.Lab/Echo", ""));
  const auto refusal = wire::read_response(peer.expect(FrameType::response));
  EXPECT_EQ(refusal->execution, Execution::did_not_run);
  EXPECT_EQ(refusal->cause, Cause::draining);

  server.bench.released = true;
  EXPECT_EQ(wire::read_response(peer.expect(FrameType::response))->code, Code::ok);
  peer.socket.close();
  EXPECT_THAT(stopped.get(), Succeeds());
  EXPECT_THAT(server.server.stop(), Succeeds());
}

TEST(Stopping, LetsAHandlerCallOutWhileItsServerDrains) {
  const LabServer other;
  LabServer server;
  std::atomic<bool> working = false;
  std::atomic<bool> draining = false;
  server.bench.on_work = [&] {
    working = true;
    EXPECT_TRUE(eventually([&] { return draining.load(); }));
    EXPECT_THAT(server.lab(other.address()).blocking().Echo(note("")), Succeeds());
  };
  FramePeer peer = FramePeer::dial(server.server.address());
  peer.socket.send(request_bytes(1, "lab.Lab/Work", ""));
  ASSERT_TRUE(eventually([&] { return working.load(); }));
  auto stopped = std::async(std::launch::async, [&] { return server.server.stop(); });
  peer.expect(FrameType::drain);
  draining = true;
  EXPECT_EQ(wire::read_response(peer.expect(FrameType::response))->code, Code::ok);
  peer.socket.close();
  EXPECT_THAT(stopped.get(), Succeeds());
  EXPECT_EQ(other.bench.entered, 1);
}

TEST(Stopping, CutsOffWhatOutlastsTheDrainTimeout) {
  Settings settings = patient_settings();
  settings.server.drain_timeout = 50ms;
  LabServer server(settings);
  Node caller;
  const std::array<Pending, 2> calls;
  caller.lab(server.address()).Block(note(""), calls[0].callback());
  caller.lab(server.address()).Sleep(note("", 3'600'000), calls[1].callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  EXPECT_THAT(server.server.stop(), Fails(Code::deadline_exceeded, "cut off"));
  for (const Pending& call : calls) {
    EXPECT_THAT(call.get(), CallFails(Code::unavailable, Execution::may_have_run, "the server stopped"));
  }
  EXPECT_TRUE(eventually([&] { return server.bench.cancelled == 2; }));
}

TEST(Stopping, FromALoopIsARequestAndNeverADeadlock) {
  LabServer server;
  std::vector<std::string> order;
  const auto started = [&] {
    order.emplace_back("started");
    run_on(server.runtime, [&]() -> asio::awaitable<void> {
      EXPECT_THAT(server.server.stop(), Fails(Code::failed_precondition, "would block"));
      server.server.request_stop();
      co_return;
    });
  };
  const auto stopping = [&] { order.push_back(server.lab().blocking().Echo(note("still serving"))->text()); };
  EXPECT_THAT(server.server.run({started, stopping}), Succeeds());
  EXPECT_THAT(order, ElementsAre("started", "still serving"));
}

TEST(Stopping, FromAPlainHandlerIsARequestTooAndThatHandlerStillAnswers) {
  LabServer server;
  server.bench.on_work = [&] {
    EXPECT_THAT(server.server.stop(), Fails(Code::failed_precondition, "its own server"));
  };
  Node caller;
  const Pending call;
  EXPECT_THAT(
      server.server.run({[&] { caller.lab(server.address()).Work(note("", 20), call.callback()); }, nullptr}),
      Succeeds());
  EXPECT_THAT(call.get(), Succeeds());
}

TEST(Runtime, EndsItsCallsWhenItGoesAndLaterOnesFailClearly) {
  const LabServer server;
  const Socket silent = Socket::listen();
  std::optional<Node> caller(std::in_place);
  const auto lab = caller->lab(server.address());
  const std::array<Pending, 3> calls;
  lab.Sleep(note("", 3'600'000), calls[0].callback());
  caller->lab(silent.address()).Echo(note(""), calls[1].callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  caller.reset();

  ASSERT_TRUE(calls[0].done() && calls[1].done());
  EXPECT_THAT(calls[0].get(), CallFails(Code::cancelled, Execution::may_have_run, "runtime stopped"));
  EXPECT_THAT(calls[1].get(), CallFails(Code::cancelled, Execution::did_not_run, "runtime stopped"));
  lab.Echo(note(""), calls[2].callback());
  EXPECT_THAT(calls[2].get(), CallFails(Code::cancelled, Execution::did_not_run, "runtime has stopped"));
  EXPECT_THAT(lab.blocking().Echo(note("")),
              CallFails(Code::cancelled, Execution::did_not_run, "runtime has stopped"));
}

TEST(Runtime, CanGoWhileOtherThreadsAreCalling) {
  const LabServer server;
  for (int round = 0; round < 20; ++round) {
    std::optional<Node> caller(std::in_place);
    const int before = server.bench.entered;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([lab = caller->lab(server.address()).blocking()] {
        Result<lab::Note> reply = lab.Echo(note(""));
        while (reply) reply = lab.Echo(note(""));
        EXPECT_EQ(reply.error().code(), Code::cancelled);
      });
    }
    ASSERT_TRUE(eventually([&] { return server.bench.entered > before + 10; }));
    caller.reset();
  }
}

void call_until_failure(const lab::LabClient& lab, std::atomic<int>& running) {
  lab.Echo(note(""), [lab, &running](const Result<lab::Note>& reply) {
    reply ? call_until_failure(lab, running) : static_cast<void>(--running);
  });
}

// As a program does whose runtimes are static.
[[noreturn]] void leave_main_under_load() {
  static std::atomic<int> running = 50;
  std::atexit([] { fmt::print(stderr, "{} calls are left\n", running.load()); });
  static const LabServer kServer;
  static Node caller;
  for (int count = running; count > 0; --count) call_until_failure(caller.lab(kServer.address()), running);
  std::exit(eventually([] { return kServer.bench.entered > 500; }) ? 0 : 1);
}

TEST(Runtime, EndsEveryCallWhenItsProgramExitsUnderLoad) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(leave_main_under_load(), ::testing::ExitedWithCode(0), "(^|\n)0 calls are left");
}

TEST(Runtime, CancelsAndAwaitsItsTasks) {
  std::atomic<bool> waiting = false;
  boost::system::error_code ending;
  {
    Node node;
    node.runtime.spawn([&, kept = std::make_unique<int>(7)]() -> asio::awaitable<void> {
      asio::steady_timer timer(co_await asio::this_coro::executor, 1h);
      try {
        waiting = true;
        co_await timer.async_wait(asio::use_awaitable);
      } catch (const boost::system::system_error& error) {
        EXPECT_EQ(*kept, 7);
        ending = error.code();
      }
    });
    ASSERT_TRUE(eventually([&] { return waiting.load(); }));
  }
  EXPECT_EQ(ending, asio::error::operation_aborted);
}

TEST(Server, TellsItsPhase) {
  Node node;
  LabBench bench(node.runtime);
  Server server(node.runtime);
  server.add(bench);
  EXPECT_EQ(server.phase(), Server::Phase::fresh);
  ASSERT_THAT(server.start(), Succeeds());
  EXPECT_EQ(server.phase(), Server::Phase::serving);
  FramePeer lingering = FramePeer::dial(server.address());
  auto stopped = std::async(std::launch::async, [&] { return server.stop(); });
  lingering.expect(FrameType::drain);
  EXPECT_EQ(server.phase(), Server::Phase::stopping);
  lingering.socket.close();
  EXPECT_THAT(stopped.get(), Succeeds());
  EXPECT_EQ(server.phase(), Server::Phase::stopped);
}

TEST(Runtime, NoSocketOfItsOwnIsInheritedAcrossExec) {
  const auto before = inheritable_sockets();
  LabServer server;
  ASSERT_THAT(server.lab().blocking().Echo(note("")), Succeeds());
  EXPECT_EQ(inheritable_sockets(), before);
}

TEST(Runtime, LeavesNoThreadOrDescriptorBehind) {
  const auto use_everything = [] {
    LabServer server;
    server.bench.released = true;
    const Subscription listening = server.runtime.watch("lab.Lab", [](const Result<Listing>& /*listing*/) {});
    EXPECT_THAT(server.lab().blocking().Block(note("")), Succeeds());
  };
  use_everything();  // Asio and the sanitizers keep a little for the life of the process.
  const auto descriptors = entries_in("/proc/self/fd");
  const auto threads = entries_in("/proc/self/task");
  for (int round = 0; round < 5; ++round) use_everything();
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  EXPECT_TRUE(eventually([&] { return entries_in("/proc/self/task") <= threads; }));
}

}  // namespace
}  // namespace roost::test
