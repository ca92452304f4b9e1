#include <csignal>

#include "integration/zookeeper_test.h"

namespace roost::test {
namespace {

using Embedding = ZooKeeperTest;

std::map<int, void (*)(int)> signal_handlers() {
  std::map<int, void (*)(int)> handlers;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0) handlers[number] = action.sa_handler;
  }
  return handlers;
}

TEST_F(Embedding, OnlyRunHandlesSignals) {
  const auto before = signal_handlers();
  LabServer server(settings());
  ASSERT_THAT(server.lab().blocking().Echo(note("")), Succeeds());
  EXPECT_EQ(signal_handlers(), before);

  const auto look_and_stop = [&] {
    EXPECT_NE(signal_handlers(), before);
    server.server.request_stop();
  };
  EXPECT_THAT(server.server.run({.started = look_and_stop, .stopping = {}}), Succeeds());
  EXPECT_EQ(signal_handlers().at(SIGTERM), SIG_DFL);
}

TEST_F(Embedding, WithItsOwnLoggerAProgramHasNothingOnStandardError) {
  tree.reset();  // It is a ZooKeeper client too.
  ::testing::internal::CaptureStderr();
  {
    LabServer server(settings());
    EXPECT_THAT(server.lab().blocking().Throw(note("oops")), Fails(Code::internal, "threw"));
    EXPECT_TRUE(server.log.has("oops"));
    zookeeper.kill();
    EXPECT_TRUE(eventually(
        [&] { return server.runtime.metrics().find("registry_connected 0") != std::string::npos; }));
    zookeeper.start();
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace roost::test
