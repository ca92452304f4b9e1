#include <boost/asio/thread_pool.hpp>

#include "behaviour/behaviour.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

class Handlers : public Behaviour {
 protected:
  static Settings small_pool() {
    Settings chosen = settings();
    chosen.server.workers = 2;
    chosen.server.worker_queue = 1;
    return chosen;
  }

  WiredServer server{small_pool()};
  Node caller{settings()};
  lab::LabClient lab = caller.lab(server.address());
};

TEST_P(Handlers, RunWhereTheirSignatureSays) {
  server.bench.released = true;
  EXPECT_THAT(lab.blocking().Echo(note(""))->thread(), HasSubstr("roost-loop"));
  EXPECT_EQ(lab.blocking().Block(note(""))->thread(), "roost-worker");
}

TEST_P(Handlers, MayEndOnAnotherExecutor) {
  asio::thread_pool pool(2);
  server.bench.elsewhere = pool.get_executor();
  const std::vector<Pending> calls(2000);
  for (const Pending& call : calls) lab.Hop(note("hop"), call.callback());
  for (const Pending& call : calls) ASSERT_THAT(call.get()->thread(), Not(HasSubstr("roost-loop")));
  EXPECT_THAT(server.server.stop(), Succeeds());
}

TEST_P(Handlers, ReturningEmptyBracesIsAnEmptyReply) {
  EXPECT_THAT(lab.blocking().Work(note("")), Succeeds());
}

TEST_P(Handlers, SeeNothingOfAnEarlierRequest) {
  EXPECT_EQ(lab.blocking().Echo(note("secret"))->text(), "secret");
  EXPECT_EQ(lab.blocking().Echo(lab::Note())->text(), "");
}

TEST_P(Handlers, AnErrorArrivesWithItsCodeAndAlwaysCountsAsRun) {
  const auto reply = lab.blocking().Fail(note("no \xff\nway", static_cast<int>(Code::unavailable)));
  EXPECT_THAT(reply,
              CallFails(Code::unavailable, told(Execution::ran), over(kJson) ? "no \nway" : "no \xff\nway"));
  EXPECT_EQ(reply.error().cause(), Cause::other);
  EXPECT_EQ(reply.error().method(), "lab.Lab/Fail");
  EXPECT_EQ(lab.blocking().Fail(note(std::string(100'000, 'x'), 5)).error().message().size(), 4096U);
}

TEST_P(Handlers, PassingOnANestedErrorCountsAsRun) {
  const Socket dead = Socket::reserve();
  EXPECT_THAT(lab.blocking().Forward(note(dead.address())),
              CallFails(Code::unavailable, told(Execution::ran), "lab.Lab/Sleep: cannot connect"));
}

TEST_P(Handlers, AnExceptionFailsOnlyItsCallAndItsTextStaysInTheLog) {
  for (const auto& reply :
       {lab.blocking().Throw(note("secret one")), lab.blocking().ThrowOnWorker(note("secret two"))}) {
    EXPECT_THAT(reply, CallFails(Code::internal, told(Execution::ran), "threw"));
    EXPECT_THAT(reply.error().to_string(), Not(HasSubstr("secret")));
  }
  EXPECT_THAT(server.log.lines_with("secret"),
              ElementsAre(HasSubstr("the handler of lab.Lab/Throw threw: secret one"),
                          HasSubstr("the handler of lab.Lab/ThrowOnWorker threw: secret two")));
  EXPECT_THAT(lab.blocking().Echo(note("")), Succeeds());
}

TEST_P(Handlers, AMethodThatIsNotOverriddenDidNotRun) {
  EXPECT_THAT(lab.blocking().NotImplemented(note("")),
              CallFails(Code::unimplemented, told(Execution::did_not_run),
                        "does not implement lab.Lab/NotImplemented"));
}

TEST_P(Handlers, AFullPoolRefusesAtOnceWhileTheLoopsGoOn) {
  const std::array<Pending, 4> calls;
  for (const Pending& call : calls) lab.Block(note(""), call.callback());
  ASSERT_TRUE(
      eventually([&] { return std::any_of(calls.begin(), calls.end(), std::mem_fn(&Pending::done)); }));
  const Pending& refused = *std::find_if(calls.begin(), calls.end(), std::mem_fn(&Pending::done));
  EXPECT_THAT(refused.get(), CallFails(Code::resource_exhausted, told(Execution::did_not_run), "overloaded"));
  EXPECT_EQ(refused.get().error().cause(), over(kNative) ? Cause::overloaded : Cause::other);
  EXPECT_THAT(lab.blocking().Echo(note("")), Succeeds());
  server.bench.released = true;
  for (const Pending& call : calls) EXPECT_EQ(call.get().ok(), &call != &refused);
  EXPECT_EQ(server.bench.entered, 4);
}

TEST_P(Handlers, AreCancelledWhenTheirCallerGoesAway) {
  std::optional<Node> leaving(settings());
  const std::array<Pending, 2> calls;
  leaving->lab(server.address()).Block(note(""), calls[0].callback());
  leaving->lab(server.address()).Sleep(note("", 3'600'000), calls[1].callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  leaving.reset();
  EXPECT_TRUE(eventually([&] { return server.bench.cancelled == 2; }));
}

TEST_P(Handlers, MessagesOfEverySizeUpToTheLimitComeBackIntact) {
  const int largest = over(kJson) ? 12 << 20 : 16 << 20;  // The limit is on the body, which holds base64.
  for (const int size : {0, 1, 16'383, 16'384, 65'500, 65'536, 1 << 20, largest - 100}) {
    std::string text(static_cast<std::size_t>(size), '\0');
    std::generate(text.begin(), text.end(), [next = 0]() mutable { return static_cast<char>(next++ % 251); });
    EXPECT_TRUE(lab.blocking().Echo(note(text))->text() == text) << size;
  }
}

using MessageLimit = Behaviour;

TEST_P(MessageLimit, FailsOnlyItsOwnCallWhicheverSideHasIt) {
  Settings strict = settings();
  strict.connection.max_message_size = 2000;
  WiredServer strict_server(strict);
  WiredServer lenient_server(settings());
  const auto to_strict = lenient_server.lab(strict_server.address()).blocking();
  const auto to_lenient = strict_server.lab(lenient_server.address()).blocking();
  const auto too_large = [](Execution execution, const std::string& whose) {
    return CallFails(Code::resource_exhausted, execution,
                     "a message of 2001 bytes is over " + whose + " limit of 2000 bytes");
  };

  const std::string text = noise(1998);  // And three bytes of Protobuf's.
  EXPECT_THAT(to_strict.Inflate(note(text)), too_large(told(Execution::did_not_run), "the server's"));
  EXPECT_THAT(to_lenient.Inflate(note(text)), too_large(Execution::did_not_run, "the sender's"));
  EXPECT_THAT(to_strict.Inflate(note("", 1998)), too_large(told(Execution::ran), "the sender's"));
  if (over(kGrpc) && GetParam().gzip) {
    EXPECT_THAT(to_lenient.Inflate(note("", 1998)),
                Fails(Code::resource_exhausted, "inflates to over the receiver's limit of 2000"));
  } else {
    EXPECT_THAT(to_lenient.Inflate(note("", 1998)), too_large(told(Execution::ran), "the caller's"));
  }
  for (const auto& client : {to_strict, to_lenient}) {
    EXPECT_THAT(client.Inflate(note(text.substr(1))), Succeeds());
    EXPECT_THAT(client.Inflate(note("", 1997)), Succeeds());
  }
}

TEST_P(MessageLimit, AMessageFarOverItSparesTheOtherCallsOfItsConnection) {
  Settings strict = settings();
  strict.connection.max_message_size = 2000;
  for (const bool at_server : {true, false}) {
    WiredServer server(at_server ? strict : settings());
    Node caller(at_server ? settings() : strict);
    const auto lab = caller.lab(server.address());
    const Pending other;
    lab.Block(note(""), other.callback());
    ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
    EXPECT_THAT(lab.blocking().Inflate(at_server ? note(noise(1 << 20)) : note("", 1 << 20)),
                Fails(Code::resource_exhausted, "limit of 2000 bytes"));
    server.bench.released = true;
    EXPECT_THAT(other.get(), Succeeds());
  }
}

ROOST_OVER_EACH_WIRING(Handlers);
ROOST_OVER_NATIVE_AND_GRPC(MessageLimit);

}  // namespace
}  // namespace roost::test
