#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>

#include "behaviour/behaviour.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using lab::Note;

class Taps final : public lab::TapsService {
 public:
  std::atomic<int> started = 0;
  std::atomic<int> written = 0;
  std::atomic<int> summed = 0;  // Sums that reached the end of their streams.
  std::atomic<int> ended = 0;

 private:
  // Counts a handler in and out, however it leaves.
  std::shared_ptr<void> visit() {
    ++started;
    return {nullptr, [this](void* /*unused*/) { ++ended; }};
  }

  asio::awaitable<Status> Count(Context& context, const Note& request, Writer<Note> replies) override {
    const auto visiting = visit();
    context.reply_metadata() = context.metadata();
    for (int number = 0; number < request.number(); ++number, ++written) {
      const Status sent = co_await replies.write(note(request.text(), number));
      if (!sent) co_return Status();  // Not even this can make a broken stream look whole.
    }
    co_return request.text() == "fail" ? aborted("as asked") : Status();
  }

  Status CountBlocking(WorkerContext& /*context*/, const Note& request,
                       BlockingWriter<Note> replies) override {
    const auto visiting = visit();
    for (int number = 0; number < request.number(); ++number, ++written) {
      if (Status sent = replies.write(note(request.text(), number)); !sent) return sent;
    }
    return {};
  }

  Reply<Note> Sum(Context& /*context*/, Reader<Note> requests) override {
    const auto visiting = visit();
    std::int64_t total = 0;
    while (const auto next = co_await requests.read()) total += next->number();
    ++summed;
    co_return note("", total);
  }

  Result<Note> SumBlocking(WorkerContext& /*context*/, BlockingReader<Note> requests) override {
    const auto visiting = visit();
    std::int64_t total = 0;
    while (const auto next = requests.read()) total += next->number();
    ++summed;
    return note("", total);
  }

  asio::awaitable<Status> Chat(Context& /*context*/, Reader<Note> requests, Writer<Note> replies) override {
    const auto visiting = visit();
    while (const auto next = co_await requests.read()) {
      Status sent = co_await replies.write(*next);
      if (!sent) co_return sent;
    }
    co_return Status();
  }

  Status ChatBlocking(WorkerContext& /*context*/, BlockingReader<Note> requests,
                      BlockingWriter<Note> replies) override {
    const auto visiting = visit();
    while (const auto next = requests.read()) {
      if (Status sent = replies.write(*next); !sent) return sent;
    }
    return {};
  }
};

struct TapServer : Node {
  explicit TapServer(Settings settings) : Node(std::move(settings)) {
    server.add(taps);
    server.add(bench);
    EXPECT_THAT(server.start(), Succeeds());
  }
  std::string address() const { return server.address().to_string(); }

  Taps taps;
  LabBench bench{runtime};
  Socket port = Socket::reserve();
  Server server{runtime, on_port(runtime, port)};
};

asio::awaitable<void> pump(lab::TapsClient client, const Note& message, bool upload, std::atomic<int>& moved,
                           const std::atomic<bool>& going) {
  if (upload) {
    for (const auto stream = client.Sum(); going; ++moved) static_cast<void>(co_await stream.write(message));
  } else {
    for (const auto stream = client.Count(message); going; ++moved) static_cast<void>(co_await stream.read());
  }
}

class Streams : public Behaviour {
 protected:
  static constexpr int kMany = 30'000;  // Several windows' worth.

  // How many replies came, if they came in order.
  static int count_replies(const auto& stream) {
    int count = 0;
    while (const auto reply = stream.read()) EXPECT_EQ(reply->number(), count++);
    return count;
  }

  TapServer server{settings()};
  Node caller{settings()};
  lab::TapsClient taps = caller.runtime.client<lab::TapsClient>(server.address());
  lab::TapsClient::Blocking blocking = taps.blocking();
};

TEST_P(Streams, RepliesComeInOrderToBlockingCodeFromEitherKindOfHandler) {
  for (const auto& stream : {blocking.Count(note("", kMany)), blocking.CountBlocking(note("", kMany))}) {
    EXPECT_EQ(count_replies(stream), kMany);
    EXPECT_THAT(stream.finish(), Succeeds());
  }
}

TEST_P(Streams, RequestsAreSummedFromBlockingCodeByEitherKindOfHandler) {
  for (const auto& stream : {blocking.Sum(), blocking.SumBlocking()}) {
    for (int number = 0; number < kMany; ++number) ASSERT_THAT(stream.write(note("", 2)), Succeeds());
    EXPECT_EQ(stream.finish()->number(), 2 * kMany);
    EXPECT_THAT(stream.write(note("")), Fails(Code::failed_precondition, "ended"));
  }
  EXPECT_EQ(blocking.Sum().finish()->number(), 0);
}

TEST_P(Streams, EachShapeWorksForACoroutine) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    const auto numbers = taps.Count(note("", kMany));
    const auto sum = taps.Sum();
    while (const auto number = co_await numbers.read()) {
      const Status sent = co_await sum.write(*number);
      EXPECT_THAT(sent, Succeeds());
    }
    const Status counted = co_await numbers.finish();
    const auto total = co_await sum.finish();
    EXPECT_THAT(counted, Succeeds());
    EXPECT_EQ(total->number(), std::int64_t{kMany} * (kMany - 1) / 2);
  });
}

TEST_P(Streams, BothDirectionsRunAtOnceWithMessagesOfAnySize) {
  const std::array texts{noise(10),      noise(5000), std::string(),
                         noise(1 << 20), noise(100),  std::string(3 << 20, 'x')};
  const auto write = [&](const auto& stream) -> asio::awaitable<void> {
    for (std::size_t index = 0; index < 24; ++index) {
      static_cast<void>(co_await stream.write(note(texts.at(index % texts.size()))));
    }
    stream.close_writing();
  };
  const auto read = [&](const auto& stream) -> asio::awaitable<void> {
    std::size_t index = 0;
    while (const auto reply = co_await stream.read()) {
      EXPECT_TRUE(reply->text() == texts.at(index++ % texts.size()));
    }
    EXPECT_EQ(index, 24U);
  };
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    using namespace asio::experimental::awaitable_operators;
    const auto first = taps.Chat();
    const auto second = taps.ChatBlocking();
    co_await (write(first) && read(first) && write(second) && read(second));
  });
}

TEST_P(Streams, AnErrorAndMetadataComeAfterTheMessagesBeforeThem) {
  const auto stream = blocking.Count(CallOptions().metadata("key", "value"), note("fail", 5));
  EXPECT_EQ(count_replies(stream), 5);
  const Status outcome = stream.finish();
  EXPECT_THAT(outcome, CallFails(Code::aborted, told(Execution::ran), "as asked"));
  EXPECT_EQ(outcome.metadata().get("key"), "value");
  EXPECT_THAT(blocking.NotImplemented().finish(),
              CallFails(Code::unimplemented, told(Execution::did_not_run), "does not implement"));
}

TEST_P(Streams, ASlowReaderHoldsUpItsOwnWriterAndNothingElse) {
  const auto unread = blocking.Count(note(noise(1000), 2000));
  ASSERT_TRUE(eventually([&] { return server.taps.written > 200; }));
  for (int call = 0; call < 20; ++call) {
    ASSERT_THAT(caller.lab(server.address()).blocking().Echo(note("")), Succeeds());
  }
  EXPECT_LT(server.taps.written,
            over(kNative) ? 300 : 900);  // HTTP/2 has a window of its own, between two more.
  EXPECT_EQ(count_replies(blocking.Count(note("", kMany))), kMany);
  EXPECT_EQ(count_replies(unread), 2000);
}

TEST_P(Streams, BusyOnesOnASlowLinkStarveNeitherEachOtherNorNewCallsEitherWay) {
  Relay relay(server.server.address());
  relay.throttle(500us);
  const auto client = caller.runtime.client<lab::TapsClient>(relay.address());
  const Note large = note(noise(60'000), 1 << 30);
  for (const bool upload : {false, true}) {
    std::array<std::atomic<int>, 4> moved{};
    std::atomic<bool> going = true;
    const Countdown stopped(moved.size());
    for (std::atomic<int>& count : moved) {
      asio::co_spawn(caller.runtime.executor(), pump(client, large, upload, count, going),
                     [stopped](const std::exception_ptr& /*thrown*/) { stopped.arrive(); });
    }
    EXPECT_TRUE(eventually([&] {
      return std::all_of(moved.begin(), moved.end(), [](const auto& count) { return count > 12; });
    }));
    EXPECT_THAT(caller.lab(relay.address()).blocking().Echo(note("")), Succeeds());
    going = false;
    stopped.wait();
  }
}

TEST_P(Streams, FinishingDropsWhatIsUnreadInsteadOfWaitingForEver) {
  EXPECT_THAT(blocking.Count(note(noise(1000), 2000)).finish(), Succeeds());
}

TEST_P(Streams, TheDefaultTimeoutLimitsOnlyTheOpeningAndAnExplicitOneTheWhole) {
  Node hasty(settings([](Settings& chosen) { chosen.client.call_timeout = 1s; }));
  const auto stream = hasty.runtime.client<lab::TapsClient>(server.address()).blocking().Sum();
  const Socket silent = Socket::listen();
  EXPECT_THAT(hasty.runtime.client<lab::TapsClient>(silent.address()).blocking().Sum().finish(),
              CallFails(Code::deadline_exceeded, Execution::did_not_run, "before it could be sent"));
  const auto timed = blocking.Chat(100ms);
  EXPECT_FALSE(timed.read().has_value());
  EXPECT_THAT(timed.finish(), Fails(Code::deadline_exceeded, ""));
  EXPECT_THAT(stream.write(note("", 7)), Succeeds());
  EXPECT_EQ(stream.finish()->number(), 7);
}

TEST_P(Streams, AHandlerNeverTakesACutForTheEnd) {
  {
    const std::array streams{blocking.Sum(), blocking.SumBlocking(), blocking.Sum(), blocking.SumBlocking()};
    const std::array endless{blocking.Count(note("", 1 << 30)), blocking.CountBlocking(note("", 1 << 30))};
    ASSERT_TRUE(eventually([&] { return server.taps.started == 6; }));
    for (const std::size_t index : {0U, 1U}) {
      streams.at(index).cancel();
      EXPECT_THAT(streams.at(index).finish(), Fails(Code::cancelled, "cancelled"));
    }
  }
  EXPECT_TRUE(eventually([&] { return server.taps.ended == 6; }));
  EXPECT_EQ(server.taps.summed, 0);
  EXPECT_THAT(server.log.lines_with("threw"), IsEmpty());
}

TEST_P(Streams, ACancelledReadLosesNoMessage) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    using namespace asio::experimental::awaitable_operators;
    const auto stream = taps.Chat();
    const auto first = co_await (stream.read() || caller.lab(server.address()).Echo(note("")));
    EXPECT_EQ(first.index(), 1U);
    static_cast<void>(co_await stream.write(note("kept")));
    const auto reply = co_await stream.read();
    EXPECT_EQ(reply->text(), "kept");
  });
}

TEST_P(Streams, AMessageOverALimitFailsItsStreamInsteadOfGoingMissing) {
  Node strict(settings([](Settings& chosen) { chosen.connection.max_message_size = 2000; }));
  const auto client = strict.runtime.client<lab::TapsClient>(server.address()).blocking();
  const auto sum = client.Sum();
  EXPECT_THAT(sum.write(note(noise(3000))), Fails(Code::resource_exhausted, "limit of 2000"));
  EXPECT_THAT(sum.finish(), Fails(Code::resource_exhausted, "limit of 2000"));
  EXPECT_EQ(server.taps.summed, 0);
  EXPECT_THAT(strict.runtime.method("lab.Taps/Count", server.address()).blocking().stream().finish(),
              Fails(Code::invalid_argument, "before its request"));
}

TEST_P(Streams, BlockingOnesHaveThreadsOfTheirOwn) {
  TapServer small(
      settings([](Settings& chosen) { chosen.server.workers = chosen.server.stream_workers = 1; }));
  small.bench.released = true;
  const auto client = caller.runtime.client<lab::TapsClient>(small.address()).blocking();
  const auto held = client.SumBlocking();
  ASSERT_TRUE(eventually([&] { return small.taps.started == 1; }));
  EXPECT_THAT(client.SumBlocking().finish(),
              CallFails(Code::resource_exhausted, told(Execution::did_not_run), "overloaded"));
  EXPECT_THAT(caller.lab(small.address()).blocking().Block(note("")), Succeeds());
}

TEST_P(Streams, OneThatHasNotOpenedFailsOver) {
  const Socket dead = Socket::reserve();
  const auto client =
      caller.runtime.client<lab::TapsClient>(fmt::format("{},{}", dead.address(), server.address()))
          .blocking();
  for (int round = 0; round < 2; ++round) EXPECT_EQ(count_replies(client.Count(note("", 3))), 3);
}

TEST_P(Streams, ADrainLetsThemFinishAndTheirRuntimesEndCancelsThem) {
  const auto stream = blocking.Sum();
  std::optional<Node> leaving(settings());
  const auto orphan = leaving->runtime.client<lab::TapsClient>(server.address()).blocking().Chat();
  ASSERT_TRUE(eventually([&] { return server.taps.started == 2; }));
  leaving.reset();
  EXPECT_THAT(orphan.finish(), Fails(Code::cancelled, "runtime stopped"));

  auto stopped = std::async(std::launch::async, [&] { return server.server.stop(); });
  ASSERT_TRUE(eventually([&] { return !caller.lab(server.address()).blocking().Echo(note("")); }));
  EXPECT_THAT(stream.write(note("", 5)), Succeeds());
  EXPECT_EQ(stream.finish()->number(), 5);
  EXPECT_THAT(stopped.get(), Succeeds());
}

TEST_P(Streams, BlockingOnALoopFailsInsteadOfDeadlocking) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    EXPECT_THAT(blocking.Sum().finish(), Fails(Code::failed_precondition, "would block"));
    co_return;
  });
}

TEST_P(Streams, AnUntypedCallerCanUseAnyShapeAndIsToldOfAWrongOne) {
  const auto method = [&](const char* path) { return caller.runtime.method(path, server.address()); };
  const auto sum = method("lab.Taps/Sum").blocking().stream();
  EXPECT_THAT(sum.write(note("", 4).SerializeAsString()), Succeeds());
  sum.close_writing();
  EXPECT_EQ(sum.read(), note("", 4).SerializeAsString());
  EXPECT_THAT(sum.finish(), Succeeds());

  const auto garbled = method("lab.Taps/Sum").blocking().stream();
  EXPECT_THAT(garbled.write("\xff\xff\xff"), Succeeds());
  EXPECT_THAT(garbled.finish(), Fails(Code::internal, "not valid for its type"));
  EXPECT_THAT(method("lab.Lab").blocking().call(""), Fails(Code::invalid_argument, "is not a method"));
  // Over gRPC the shapes differ only in their number of messages.
  EXPECT_THAT(method("lab.Taps/Count").blocking().call(note("", 2).SerializeAsString()),
              Fails(Code::unimplemented, over(kNative) ? "is a streaming method" : "more than one message"));
  EXPECT_THAT(method("lab.Lab/Echo").blocking().stream().finish(),
              Fails(Code::unimplemented, over(kNative) ? "is a unary method" : "has no message"));
}

TEST_P(Streams, PassThroughInterceptorsOnBothSides) {
  const CapturedLog access;
  const TapServer guarded(settings([&](Settings& chosen) {
    chosen.server.interceptors = {server_access_log(access.logger()), require_bearer_token({"secret"})};
  }));
  Node member(settings([&](Settings& chosen) {
    chosen.client.interceptors = {client_access_log(access.logger()),
                                  send_bearer_token("secret", {"lab.Taps"})};
  }));
  EXPECT_THAT(caller.runtime.client<lab::TapsClient>(guarded.address()).blocking().ChatBlocking().finish(),
              CallFails(Code::unauthenticated, told(Execution::did_not_run), "no bearer token"));
  EXPECT_THAT(
      member.runtime.client<lab::TapsClient>(guarded.address()).blocking().Count(note("", 3)).finish(),
      Succeeds());
  EXPECT_EQ(guarded.taps.started, 1);
  EXPECT_THAT(access.lines_with("lab.Taps"),
              ElementsAre(HasSubstr("UNAUTHENTICATED"), HasSubstr("served lab.Taps/Count"),
                          HasSubstr("called lab.Taps/Count: OK")));
}

ROOST_OVER_NATIVE_AND_GRPC(Streams);

}  // namespace
}  // namespace roost::test
