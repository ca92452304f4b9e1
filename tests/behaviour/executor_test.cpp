#include <boost/asio/executor_work_guard.hpp>

#include "behaviour/behaviour.h"

namespace roost::test {
namespace {

class Doubler final : public lab::TapsService {
  asio::awaitable<Status> Chat(Context& /*context*/, Reader<lab::Note> requests,
                               Writer<lab::Note> replies) override {
    while (const auto next = co_await requests.read()) {
      const lab::Note reply = note(this_thread_name(), 2 * next->number());
      if (Status sent = co_await replies.write(reply); !sent) co_return sent;
    }
    co_return Status();
  }
};

class OwnExecutor : public Behaviour {
 protected:
  // Runs an io_context for as long as it lives.
  struct Application {
    Application() { pthread_setname_np(thread.native_handle(), "application"); }
    Application(const Application&) = delete;
    Application& operator=(const Application&) = delete;
    ~Application() { io.stop(); }

    asio::io_context io;
    asio::executor_work_guard<asio::io_context::executor_type> work{io.get_executor()};
    std::jthread thread{[this] { io.run(); }};
  };

  Application application;
  WiredServer server{
      settings([this](Settings& chosen) { chosen.server.executor = application.io.get_executor(); })};
  Node caller{settings()};
  lab::LabClient lab = caller.lab(server.address());
};

TEST_P(OwnExecutor, RunsTheCoroutinesWhileWorkersRunThePlainHandlers) {
  server.bench.released = true;
  EXPECT_EQ(lab.blocking().Sleep(note("", 1))->thread(), "application");
  EXPECT_EQ(lab.blocking().Block(note(""))->thread(), "roost-worker");
  EXPECT_THAT(lab.blocking().NotImplemented(note("")), Fails(Code::unimplemented, "NotImplemented"));
  EXPECT_THAT(lab.blocking().Throw(note("oops")), Fails(Code::internal, "threw"));
  EXPECT_TRUE(server.log.has("threw: oops"));
}

TEST_P(OwnExecutor, RunsStreams) {
  Doubler doubler;
  Server streaming(server.runtime);
  streaming.add(doubler);
  ASSERT_THAT(streaming.start(), Succeeds());
  auto chat = caller.runtime.client<lab::TapsClient>(streaming.address().to_string()).blocking().Chat();
  ASSERT_THAT(chat.write(note("", 21)), Succeeds());
  const lab::Note reply = chat.read().value_or(lab::Note());
  EXPECT_EQ(reply.number(), 42);
  EXPECT_EQ(reply.text(), "application");
}

TEST_P(OwnExecutor, ACancellationReachesItsHandler) {
  std::stop_source stop;
  const Pending call;
  lab.Sleep(CallOptions().stop_token(stop.get_token()), note("", 3'600'000), call.callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  stop.request_stop();
  EXPECT_TRUE(eventually([&] { return server.bench.cancelled == 1; }));
  EXPECT_THAT(lab.blocking().Sleep(note("the next handler is not cancelled", 1)), Succeeds());
}

TEST_P(OwnExecutor, HandlersRaceTheirDeadlines) {
  const std::vector<Pending> calls(2000);
  for (std::size_t call = 0; call < calls.size(); ++call) {
    lab.Sleep(Duration(call % 50 * 200us), note("", static_cast<int>(call % 2)), calls[call].callback());
    if (call % 20 == 0) static_cast<void>(calls[call].get());
  }
  for (const Pending& call : calls) {
    ASSERT_TRUE(call.get() || call.get().error().code() == Code::deadline_exceeded) << call.get().error();
  }
  EXPECT_THAT(server.server.stop(), Succeeds());
}

TEST_P(OwnExecutor, OneThatHasStoppedCannotHoldTheServerUp) {
  ASSERT_THAT(lab.blocking().Echo(note("")), Succeeds());
  application.io.stop();
  application.thread.join();
  EXPECT_THAT(lab.blocking().Echo(200ms, note("")), Fails(Code::deadline_exceeded, ""));
  EXPECT_THAT(server.server.stop(), Succeeds());
  application.io.restart();
  application.io.poll();
  EXPECT_EQ(server.bench.entered, 1);
}

ROOST_OVER_NATIVE_AND_GRPC(OwnExecutor);

}  // namespace
}  // namespace roost::test
