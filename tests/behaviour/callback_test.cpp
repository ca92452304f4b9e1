#include "behaviour/behaviour.h"

namespace roost::test {
namespace {

// A client that takes calls from the servers that it has called.
struct Subscriber : Node {
  explicit Subscriber(Settings settings) : Node(std::move(settings)) {
    callbacks.add(bench);
    EXPECT_THAT(callbacks.start_callbacks(), Succeeds());
  }

  LabBench bench{runtime};
  Server callbacks{runtime};
};

class Callbacks : public Behaviour {
 protected:
  std::promise<std::shared_ptr<Remote>> first_client;
  std::once_flag connected;
  LabServer server{settings([this](Settings& chosen) {
    chosen.connection.listener = [this](const ConnectionEvent& event) {
      std::call_once(connected, [&] { first_client.set_value(event.remote); });
    };
  })};
};

TEST_P(Callbacks, AHandlerCallsItsCallerWithTheSameStubs) {
  Subscriber subscriber(settings());
  const std::string text = noise(1 << 20);
  EXPECT_TRUE(subscriber.lab(server.address()).blocking().CallBack(note(text))->text() == text);
  EXPECT_EQ(subscriber.bench.entered, 1);
  EXPECT_THAT(subscriber.runtime.lookup("lab.Lab")->providers, IsEmpty());
}

TEST_P(Callbacks, AServerCanCallLaterFromAnyThreadUntilTheClientGoes) {
  std::optional<Subscriber> subscriber(
      settings([](Settings& chosen) { chosen.client.unused_timeout = 10ms; }));
  ASSERT_THAT(subscriber->lab(server.address()).blocking().Echo(note("")), Succeeds());
  const std::shared_ptr<Remote> remote = first_client.get_future().get();
  const auto client = server.runtime.client<lab::LabClient>(remote);
  // Far longer than its connection would be kept if it took no callbacks.
  ASSERT_THAT(server.lab().blocking().Sleep(note("", 100)), Succeeds());
  EXPECT_EQ(client.blocking().Mirror(CallOptions().metadata("k", "v"), note("")).metadata().get("k"), "v");
  EXPECT_THAT(client.oneway().blocking().Echo(note("")), Succeeds());
  EXPECT_TRUE(eventually([&] { return subscriber->bench.entered == 2; }));
  EXPECT_THAT(Node(settings()).runtime.client<lab::LabClient>(remote).blocking().Echo(note("")),
              Fails(Code::invalid_argument, "another runtime"));

  subscriber.reset();
  EXPECT_TRUE(eventually([&] {
    return ::testing::Value(client.blocking().Echo(note("")),
                            CallFails(Code::unavailable, Execution::did_not_run, "no longer connected"));
  }));
}

TEST_P(Callbacks, ManyOnewayHandlersCanCallBackAtOnce) {
  Subscriber subscriber(settings());
  const auto oneway = subscriber.lab(server.address()).oneway();
  for (int call = 0; call < 3000; ++call) {
    oneway.CallBack(note(""), [](const Status& written) { EXPECT_THAT(written, Succeeds()); });
  }
  EXPECT_TRUE(eventually([&] { return subscriber.bench.entered == 3000; }));
}

TEST_P(Callbacks, OnewayHandlersGetTheirAnswersEvenWhileTheirServerIsShortOfMemory) {
  LabServer pressed(settings([](Settings& chosen) { chosen.server.max_held_bytes = 1 << 20; }));
  Subscriber subscriber(settings());
  for (int call = 0; call < 500; ++call) {
    subscriber.lab(pressed.address()).oneway().CallBack(note(""), [](const Status& /*written*/) {});
  }
  EXPECT_TRUE(eventually([&] { return subscriber.bench.entered == 500; }));
  EXPECT_THAT(pressed.server.stop(), Succeeds());
  EXPECT_THAT(pressed.log.lines_with("failed"), IsEmpty());
}

TEST_P(Callbacks, EndsThatOweEachOtherTooMuchDoNotDeadlock) {
  Subscriber subscriber(settings([](Settings& chosen) { chosen.connection.max_unsent_bytes = 1 << 20; }));
  const auto forth = subscriber.lab(server.address());
  ASSERT_THAT(forth.blocking().Echo(note("")), Succeeds());
  const auto back = server.runtime.client<lab::LabClient>(first_client.get_future().get());
  const std::array<Pending, 16> calls;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    (index % 2 == 0 ? forth : back).Inflate(note("", 8 << 20), calls.at(index).callback());
  }
  for (const Pending& call : calls) {
    EXPECT_THAT(call.get(), ::testing::AnyOf(Succeeds(), CallFails(Code::resource_exhausted,
                                                                   Execution::did_not_run, "unread")));
  }
}

TEST_P(Callbacks, AClientThatTakesNoneSaysSo) {
  EXPECT_THAT(Node(settings()).lab(server.address()).blocking().CallBack(note("")),
              Fails(Code::unimplemented, "does not take calls from servers"));
}

TEST_P(Callbacks, EveryOnewayOneThatWasWrittenRunsThoughTheClientStopsTakingThem) {
  Subscriber subscriber(settings());
  ASSERT_THAT(subscriber.lab(server.address()).blocking().Echo(note("")), Succeeds());
  const auto back =
      server.runtime.client<lab::LabClient>(first_client.get_future().get()).oneway().blocking();
  std::atomic<int> written = 0;
  std::jthread sender([&, large = note(noise(600'000))] {
    Status sent = back.Echo(note(""));
    for (; sent; sent = back.Echo(written % 50 == 0 ? large : note(""))) ++written;
    EXPECT_EQ(sent.error().execution(), Execution::did_not_run);
  });
  EXPECT_TRUE(eventually([&] { return written > 300; }));
  EXPECT_THAT(subscriber.callbacks.stop(), Succeeds());
  sender.join();
  EXPECT_EQ(subscriber.bench.entered, written);
  EXPECT_THAT(subscriber.lab(server.address()).blocking().Echo(note("")), Succeeds());
}

TEST_P(Callbacks, AClientThatStartsTakingThemLaterGetsThem) {
  Node late(settings());
  const auto lab = late.lab(server.address()).blocking();
  ASSERT_THAT(lab.Echo(note("")), Succeeds());
  EXPECT_THAT(server.runtime.client<lab::LabClient>(first_client.get_future().get())
                  .oneway()
                  .blocking()
                  .Echo(note("")),
              CallFails(Code::unimplemented, Execution::did_not_run, "does not take calls from servers"));
  LabBench bench(late.runtime);
  Server callbacks(late.runtime);
  callbacks.add(bench);
  ASSERT_THAT(callbacks.start_callbacks(), Succeeds());
  EXPECT_THAT(lab.CallBack(note("")), Succeeds());
}

TEST_P(Callbacks, StoppingCutsOffItsHandlersAndMakesWayForAnother) {
  Subscriber subscriber(settings([](Settings& chosen) { chosen.server.drain_timeout = 20ms; }));
  const Pending call;
  subscriber.lab(server.address()).CallBack(note("", 3'600'000), call.callback());
  ASSERT_TRUE(eventually([&] { return subscriber.bench.entered == 1; }));
  const auto start_another = [&] {
    Server another(subscriber.runtime);
    another.add(subscriber.bench);
    return another.start_callbacks();
  };
  EXPECT_THAT(start_another(), Fails(Code::already_exists, "another server"));
  EXPECT_THAT(subscriber.callbacks.stop(), Fails(Code::deadline_exceeded, "cut off"));
  EXPECT_THAT(call.get(), Fails(Code::unavailable, "stopped before the call had finished"));
  EXPECT_THAT(start_another(), Succeeds());
}

ROOST_OVER_NATIVE(Callbacks);

}  // namespace
}  // namespace roost::test
