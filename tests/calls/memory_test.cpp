#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

using wire::FrameType;

Settings holding_at_most(std::size_t bytes) {
  Settings settings = patient_settings();
  settings.server.max_held_bytes = bytes;
  settings.connection.ping_after = 1h;
  return settings;
}

FramePeer ask_and_read_nothing(const LabServer& server, std::int64_t bytes, std::uint32_t features = 0) {
  FramePeer peer = FramePeer::dial(server.server.address(), features);
  peer.socket.send(request_bytes(1, "lab.Lab/Inflate", note("", bytes).SerializeAsString()));
  EXPECT_TRUE(peer.socket.readable(kPatience));
  return peer;
}

TEST(HeldBytes, PastHalfTheLimitThoseThatReadNothingAreDroppedAndOthersAreServed) {
  const LabServer server(holding_at_most(40 << 20));
  const std::array deaf{ask_and_read_nothing(server, 15 << 20), ask_and_read_nothing(server, 15 << 20)};
  EXPECT_THAT(Node().lab(server.address()).blocking().Inflate(note("", 1 << 20)), Succeeds());
  EXPECT_TRUE(eventually([&] { return server.log.has("unread while the server is short of memory"); }));
}

TEST(HeldBytes, AtTheLimitCallsAreRefusedUntilThereIsRoom) {
  const LabServer server(holding_at_most(1 << 20));
  FramePeer other = FramePeer::dial(server.server.address());
  FramePeer slow = ask_and_read_nothing(server, 15 << 20);
  const auto answer_holds = [&](const char* text) {
    other.socket.send(request_bytes(1, "lab.Lab/Echo", note("served").SerializeAsString()));
    return other.expect(FrameType::response).body.find(text) != std::string_view::npos;
  };
  EXPECT_TRUE(eventually([&] { return answer_holds("its limit of 1048576 bytes held"); }));
  slow.socket.close();
  EXPECT_TRUE(eventually([&] { return answer_holds("served"); }));
}

TEST(HeldBytes, OnewayCallsOfManySendersAreHeldBackTogetherAndAllRun) {
  Settings settings = holding_at_most(1 << 20);
  settings.threads = 1;
  settings.server.workers = 200;
  LabServer server(settings);
  std::string requests;
  for (wire::CallId id = 1; id < 100; id += 2) {
    requests += request_bytes(id, "lab.Lab/Block", "").replace(3, 1, 1, wire::flag::kOneway);
  }
  for (int sender = 0; sender < 4; ++sender) {
    FramePeer::dial(server.server.address(), wire::feature::kOneway).socket.send(requests);
  }
  // Half the limit is 32 calls, and each further sender gets one in.
  ASSERT_TRUE(eventually([&] { return server.bench.entered >= 35; }));
  EXPECT_THAT(Node().lab(server.address()).blocking().Work(note("", 50)), Succeeds());
  EXPECT_EQ(server.bench.entered, 35);
  server.bench.released = true;
  EXPECT_TRUE(eventually([&] { return server.bench.entered == 200; }));
}

TEST(HeldBytes, TheRequestsOfWaitingCallsCount) {
  LabServer server(holding_at_most(1 << 20));
  Node caller;
  const Pending waiting;
  caller.lab(server.address()).Block(note(std::string(1 << 20, 'x')), waiting.callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  EXPECT_THAT(caller.lab(server.address()).blocking().Echo(note("")),
              Fails(Code::resource_exhausted, "bytes held"));
  server.bench.released = true;
  EXPECT_THAT(waiting.get(), Succeeds());
  EXPECT_THAT(caller.lab(server.address()).blocking().Echo(note("")), Succeeds());
}

TEST(HeldBytes, TheMetadataOfWaitingCallsCounts) {
  LabServer server(holding_at_most(64 << 10));
  Metadata many;
  while (many.entries().size() < Metadata::kMostEntries) many.add("k", "v");
  Node caller;
  const auto lab = caller.lab(server.address());
  const std::array<Pending, 4> waiting;
  for (const Pending& each : waiting) lab.Block(CallOptions().metadata(many), note(""), each.callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 4; }));
  EXPECT_THAT(lab.blocking().Echo(note("")), Fails(Code::resource_exhausted, "bytes held"));
  server.bench.released = true;
  for (const Pending& each : waiting) EXPECT_THAT(each.get(), Succeeds());
}

class HeldStreams : public testing::Test, lab::TapsService {
 protected:
  void SetUp() override {
    server.add(static_cast<lab::TapsService&>(*this));
    ASSERT_THAT(server.start(), Succeeds());
  }

  asio::awaitable<Status> Count(Context& /*context*/, const lab::Note& /*request*/,
                                Writer<lab::Note> replies) override {
    const Status sent = co_await replies.write(note("begun"));
    co_await sleep_for(1h);
    co_return sent;
  }
  Status CountBlocking(WorkerContext& /*context*/, const lab::Note& request,
                       BlockingWriter<lab::Note> replies) override {
    Status sent = replies.write(note(std::string(400'000, 'x')));
    if (sent) sent = replies.write(note(std::string(static_cast<std::size_t>(request.number()), 'x')));
    return sent;
  }
  asio::awaitable<Status> Chat(Context& /*context*/, Reader<lab::Note> requests,
                               Writer<lab::Note> /*replies*/) override {
    while (!listening) co_await sleep_for(1ms);
    while (const auto next = co_await requests.read()) continue;
    co_return Status();
  }

  // UNIMPLEMENTED if the server admits it.
  Code outcome_of_a_call() const { return taps.blocking().NotImplemented().finish().error().code(); }

  std::atomic<bool> listening = false;
  Node node{holding_at_most(1 << 20)};
  Server server{node.runtime};
  lab::TapsClient taps = node.runtime.client<lab::TapsClient>();
};

TEST_F(HeldStreams, TheRequestOfAStreamOfRepliesCountsWhileItLasts) {
  const auto first = taps.blocking().Count(note(std::string(1 << 20, 'x')));
  ASSERT_TRUE(first.read());
  EXPECT_EQ(outcome_of_a_call(), Code::resource_exhausted);
}

TEST_F(HeldStreams, AReplyThatWaitsForCreditCounts) {
  const auto unread = taps.blocking().CountBlocking(note("", 2 << 20));
  EXPECT_TRUE(eventually([&] { return outcome_of_a_call() == Code::resource_exhausted; }));
  EXPECT_THAT(unread.finish(), Succeeds());
  EXPECT_EQ(outcome_of_a_call(), Code::unimplemented);
}

TEST_F(HeldStreams, ReflectionTakesOnlySmallRequests) {
  const auto stream =
      node.runtime
          .method("grpc.reflection.v1.ServerReflection/ServerReflectionInfo", server.address().to_string())
          .blocking()
          .stream();
  ASSERT_THAT(stream.write(std::string(4097, 'x')), Succeeds());
  EXPECT_THAT(stream.finish(), Fails(Code::resource_exhausted, "reflection's limit"));
}

TEST_F(HeldStreams, EmptyMessagesCount) {
  const auto chat = taps.blocking().Chat();
  for (int count = 0; count < 16'000; ++count) ASSERT_THAT(chat.write({}), Succeeds());
  static_cast<void>(outcome_of_a_call());  // It is sent after them.
  listening = true;
  EXPECT_THAT(chat.finish(), Fails(Code::resource_exhausted, "messages that wait to be read"));
}

TEST_F(HeldStreams, ASecondRequestToAMethodThatTakesOneIsRefusedAndNotKept) {
  for (const char* path : {"lab.Taps/Count", "grpc.health.v1.Health/Watch"}) {
    const auto stream = node.runtime.method(path, server.address().to_string()).blocking().stream();
    ASSERT_THAT(stream.write(""), Succeeds());
    ASSERT_THAT(stream.write(""), Succeeds());
    ASSERT_FALSE(stream.read());
    EXPECT_THAT(stream.finish(), Fails(Code::unimplemented, "takes one request"));
  }
}

TEST(HeldBytes, PastHalfTheLimitThoseThatStopWithinAMessageAreDropped) {
  Settings settings = holding_at_most(8 << 20);
  settings.connection.max_message_size = 1 << 20;
  const LabServer server(settings);
  const std::string whole = request_bytes(1, "lab.Lab/Echo", std::string(1'000'000, 'x'));
  std::vector<FramePeer> stopped;
  while (stopped.size() < 5) {
    stopped.emplace_back(FramePeer::dial(server.server.address()))
        .socket.send(whole.substr(0, whole.size() - 1));
  }
  EXPECT_THAT(Node().lab(server.address()).blocking().Echo(note(std::string(500'000, 'x'))), Succeeds());
  EXPECT_TRUE(
      eventually([&] { return server.log.has("of a message unfinished while the server is short"); }));
}

TEST(HeldBytes, AtTheLimitAStreamWhoseHandlerDoesNotReadFailsAndOthersGoOn) {
  struct Deaf final : lab::TapsService {
    Reply<lab::Note> Sum(Context& /*context*/, Reader<lab::Note> requests) override {
      while (!listening) co_await sleep_for(1ms);
      while (const auto next = co_await requests.read()) continue;
      co_return note("");
    }
    std::atomic<bool> listening = false;
  } deaf;
  Node node(holding_at_most(7 << 20));
  Server server(node.runtime);
  server.add(deaf);
  ASSERT_THAT(server.start(), Succeeds());
  const auto taps = node.runtime.client<lab::TapsClient>().blocking();
  std::vector<decltype(taps.Sum())> streams;
  while (streams.size() < 12) {
    ASSERT_THAT(streams.emplace_back(taps.Sum()).write(note("")), Succeeds());  // It waits until it is open.
  }
  for (const auto& stream : streams) ASSERT_THAT(stream.write(note(std::string(1'000'000, 'x'))), Succeeds());
  // It is sent after them, and is as large.
  static_cast<void>(node.runtime.method("lab.Taps/None").blocking().call(std::string(1'000'000, 'x')));
  deaf.listening = true;
  std::map<Code, int> endings;
  for (const auto& stream : streams) {
    const Result<lab::Note> sum = stream.finish();
    ++endings[sum ? Code::ok : sum.error().code()];
  }
  EXPECT_THAT(endings,
              testing::ElementsAre(testing::Pair(Code::ok, 8), testing::Pair(Code::resource_exhausted, 4)));
}

TEST(HeldBytes, WhatIsLeftOfACancelledCallsReplyIsNotSent) {
  const LabServer server;
  FramePeer peer = ask_and_read_nothing(server, 15 << 20, wire::feature::kChunks);
  peer.socket.send(frame_bytes({FrameType::cancel, 0, 1, {}}) + request_bytes(3, "lab.Lab/Echo", ""));
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  EXPECT_EQ(peer.expect(FrameType::cancel).id, 1U);
  EXPECT_EQ(peer.expect(FrameType::response).id, 3U);
}

}  // namespace
}  // namespace roost::test
