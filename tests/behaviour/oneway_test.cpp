#include "behaviour/behaviour.h"

namespace roost::test {
namespace {

class Oneway : public Behaviour {
 protected:
  // Counts the calls that are written. None may fail.
  auto count_written() {
    return [this](const Status& status) {
      EXPECT_THAT(status, Succeeds());
      ++written;
    };
  }

  std::atomic<int> written = 0;
};

TEST_P(Oneway, IsCompleteOnceWrittenAndItsHandlerOutlivesItsDeadlineAndItsCaller) {
  LabServer server(settings());
  {
    Node caller(settings());
    const auto lab = caller.lab(server.address());
    ASSERT_THAT(lab.blocking().Echo(note("")), Succeeds());
    EXPECT_THAT(lab.oneway().blocking().Block(note("")), Succeeds());
    EXPECT_THAT(lab.oneway().blocking().Sleep(500ms, note("", 700)), Succeeds());
  }
  server.bench.released = true;
  EXPECT_THAT(server.server.stop(), Succeeds());
  EXPECT_EQ(server.bench.entered, 3);
  EXPECT_EQ(server.bench.cancelled, 0);
}

TEST_P(Oneway, AFailureShowsInTheServersLog) {
  const LabServer server(settings());
  EXPECT_THAT(Node(settings()).lab(server.address()).oneway().blocking().Fail(note("why", 5)), Succeeds());
  EXPECT_TRUE(eventually([&] { return server.log.has("NOT_FOUND: why"); }));
}

TEST_P(Oneway, OverloadHoldsTheSenderBackAndDropsNothingAndItsOtherCallsGoOn) {
  LabServer server(
      settings([](Settings& chosen) { chosen.server.workers = chosen.server.worker_queue = 2; }));
  Node caller(settings([](Settings& chosen) { chosen.client.max_calls_in_flight = 10'000; }));
  const auto lab = caller.lab(server.address());
  for (int call = 0; call < 3000; ++call) lab.oneway().Block(lab::Note(), count_written());
  ASSERT_TRUE(eventually([&] { return written >= 2048; }));
  EXPECT_THAT(lab.oneway().blocking().Block(50ms, note("")),
              CallFails(Code::deadline_exceeded, Execution::did_not_run, "before it could be sent"));
  EXPECT_THAT(lab.blocking().Echo(note("")), Succeeds());
  EXPECT_EQ(written, 2048);
  server.bench.released = true;
  EXPECT_TRUE(eventually([&] { return server.bench.entered == 3001 && written == 3000; }));
}

TEST_P(Oneway, ItsTimeStartsWhenAWorkerTakesIt) {
  LabServer server(settings([](Settings& chosen) { chosen.server.workers = 1; }));
  const auto lab = server.lab();
  ASSERT_THAT(lab.blocking().Echo(note("")), Succeeds());
  ASSERT_THAT(lab.oneway().blocking().Work(note("", 1100)), Succeeds());
  ASSERT_THAT(lab.oneway().blocking().ForwardBlocking(1s, note(server.address())), Succeeds());
  EXPECT_TRUE(eventually([&] { return server.bench.entered == 2; }));
}

TEST_P(Oneway, NeverLingersPastItsDeadline) {
  const LabServer server(settings());
  Node caller(settings([](Settings& chosen) { chosen.connection.linger = 10s; }));
  EXPECT_THAT(caller.lab(server.address()).oneway().blocking().Echo(9s, note("")), Succeeds());
}

TEST_P(Oneway, WaitsItsTurnUnderAMethodsLimit) {
  LabServer server(
      settings([](Settings& chosen) { chosen.server.limits["lab.Lab/Block"].max_concurrent_calls = 1; }));
  Node caller(settings());
  for (int call = 0; call < 20; ++call) {
    ASSERT_THAT(caller.lab(server.address()).oneway().blocking().Block(note("")), Succeeds());
  }
  ASSERT_THAT(caller.lab(server.address()).blocking().Sleep(note("", 50)), Succeeds());
  EXPECT_LE(server.bench.entered, 2);
  server.bench.released = true;
  EXPECT_TRUE(eventually([&] { return server.bench.entered == 21; }));
}

TEST_P(Oneway, ADrainingServerRunsEveryOneThatWasWritten) {
  for (int round = 0; round < 5; ++round) {
    LabServer server(settings([](Settings& chosen) { chosen.server.worker_queue = 0; }));
    server.bench.released = true;
    Node caller(settings());
    written = 0;
    std::vector<std::jthread> senders(4);
    for (std::jthread& sender : senders) {
      sender = std::jthread([&, oneway = caller.lab(server.address()).oneway().blocking()] {
        Status sent = oneway.Block(note(""));
        for (; sent; sent = oneway.Block(note(written % 500 == 0 ? noise(400'000) : ""))) ++written;
        EXPECT_EQ(sent.error().execution(), Execution::did_not_run);
      });
    }
    ASSERT_TRUE(eventually([&] { return written > 1000; }));
    EXPECT_THAT(server.server.stop(), Succeeds());
    senders.clear();
    EXPECT_EQ(server.bench.entered, written);
  }
}

TEST_P(Oneway, ShutdownFlushesThoseThatLingerOrHaveYetToConnect) {
  LabServer server(settings());
  {
    Node caller(settings([](Settings& chosen) { chosen.connection.linger = 10s; }));
    for (int call = 0; call < 5000; ++call) {
      caller.lab(server.address()).oneway().Echo(note(""), count_written());
    }
  }
  EXPECT_EQ(written, 5000);
  EXPECT_EQ(server.bench.entered, 5000);
}

TEST_P(Oneway, CanBeUntypedAndPassesThroughInterceptorsOnBothSides) {
  const CapturedLog access;
  LabServer server(settings([&](Settings& chosen) {
    chosen.server.interceptors = {server_access_log(access.logger())};
    chosen.client.interceptors = {client_access_log(access.logger())};
  }));
  server.runtime.method("lab.Lab/Echo").oneway().call("", count_written());
  EXPECT_TRUE(eventually([&] {
    return written == 1 && access.has("served lab.Lab/Echo") && access.has("called lab.Lab/Echo");
  }));
}

ROOST_OVER_NATIVE(Oneway);

}  // namespace
}  // namespace roost::test
