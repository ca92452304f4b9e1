#include "behaviour/behaviour.h"
#include "support/scratch.h"

namespace roost::test {
namespace {

using namespace std::string_literals;
using ::testing::Pair;

class Extras : public Behaviour {
 protected:
  Result<lab::Note> mirror(const CallOptions& options, const lab::Note& request = {}) {
    return caller.lab(server.address()).blocking().Mirror(options, request);
  }

  WiredServer server{settings()};
  Node caller{settings()};
};

TEST_P(Extras, MetadataGoesBothWaysAsTextOrBytesWithAReplyOrAnError) {
  const auto options =
      CallOptions().metadata("Tenant", "a b").metadata("tenant", "").metadata("key-bin", "\0\xff\n"s);
  const auto entries = ElementsAre(Pair("tenant", "a b"), Pair("tenant", ""), Pair("key-bin", "\0\xff\n"s));
  EXPECT_THAT(mirror(options).metadata().entries(), entries);
  const auto failed = mirror(options, note("", 5));
  EXPECT_THAT(failed, Fails(Code::not_found, "as asked"));
  EXPECT_THAT(failed.metadata().entries(), entries);
  EXPECT_EQ(failed.metadata().get("TENANT"), "a b");
  EXPECT_THAT(mirror({}).metadata().entries(), IsEmpty());
}

TEST_P(Extras, BadMetadataFailsItsCallAndNamesTheKeyButNotTheValue) {
  const auto injected = mirror(CallOptions().metadata("note", "secret\r\nother: x"));
  EXPECT_THAT(injected, CallFails(Code::invalid_argument, Execution::did_not_run, "name it 'note-bin'"));
  EXPECT_THAT(injected.error().to_string(), Not(HasSubstr("secret")));
  EXPECT_THAT(mirror(CallOptions().metadata("a:b", "")), Fails(Code::invalid_argument, "key 'a:b'"));
  EXPECT_THAT(mirror(CallOptions().metadata("k", std::string(16'379, 'x'))), Succeeds());
  EXPECT_THAT(mirror(CallOptions().metadata("k", std::string(16'380, 'x'))),
              Fails(Code::resource_exhausted, "16385 bytes is over the limit of 16384"));
  EXPECT_THAT(mirror({}, note("spoil")),
              CallFails(Code::internal, told(Execution::ran), "in the reply: metadata key 'bad key'"));
}

TEST_P(Extras, MetadataHasALimitOfEntriesHoweverShortTheyAre) {
  Metadata many;
  while (many.entries().size() < 256) many.add("k", "v");
  EXPECT_THAT(mirror(CallOptions().metadata(many)).metadata().entries(), testing::SizeIs(256));
  EXPECT_THAT(mirror(CallOptions().metadata(many.add("k", "v"))),
              CallFails(Code::resource_exhausted, Execution::did_not_run, "limit of 256 entries"));
}

TEST_P(Extras, KeysThatHttpUsesAreRefused) {
  for (const char* key : {"Content-Length", "transfer-encoding", "grpc-status", "host"}) {
    EXPECT_THAT(mirror(CallOptions().metadata(key, "0")),
                CallFails(Code::invalid_argument, Execution::did_not_run, "is reserved"));
  }
}

TEST_P(Extras, EarlyMetadataComesFirst) {
  const auto options = CallOptions().metadata("late", "2").metadata("early", "1");
  for (const int code : {0, 5}) {
    const auto reply = mirror(options, note("", code));
    EXPECT_THAT(reply.metadata().entries(), ElementsAre(Pair("early", "1"), Pair("late", "2")));
  }
}

TEST_P(Extras, AnErrorsDetailsReachTheCaller) {
  const auto reply = mirror({}, note("detail", 9));
  ASSERT_THAT(reply, Fails(Code::failed_precondition, "as asked"));
  EXPECT_EQ(reply.error().detail<lab::Note>().value_or(note("none")).text(), "detail");
  EXPECT_THAT(mirror({}, note("", 9)).error().details(), IsEmpty());
}

ROOST_OVER_EACH_WIRING(Extras);

using Gzip = Extras;

TEST_P(Gzip, ACallAndAReplyCanEachChooseWhateverTheSettingsSay) {
  const lab::Note compressible = note(std::string(5000, 'x'));
  for (const bool wanted : {true, false}) {
    const auto reply = mirror(CallOptions().gzip(wanted), compressible);
    EXPECT_EQ(reply->text(), compressible.text());
    EXPECT_EQ(reply.gzipped(), wanted);
  }
  EXPECT_EQ(mirror({}, compressible).gzipped(), GetParam().gzip);
}

ROOST_OVER_NATIVE_AND_GRPC(Gzip);

using NativeOnly = Extras;

TEST_P(NativeOnly, WhatNeedsTheRoostProtocolSaysSo) {
  const auto lab = caller.lab(server.address());
  EXPECT_THAT(lab.blocking().CallBack(note("")),
              Fails(Code::unimplemented, "calls from servers need the Roost protocol"));
  EXPECT_THAT(mirror({}, note("attach")),
              CallFails(Code::unimplemented, told(Execution::ran), "attachments need the Roost protocol"));
  if (over(kJson)) return;  // HTTP has no way to ask for the rest.
  EXPECT_THAT(lab.oneway().blocking().Echo(note("")),
              CallFails(Code::unimplemented, Execution::did_not_run, "oneway calls need"));
  EXPECT_THAT(mirror(CallOptions().attachment(Attachment("x"))),
              CallFails(Code::unimplemented, Execution::did_not_run, "attachments need"));
}

ROOST_OVER(NativeOnly, Wiring::Protocol::grpc, Wiring::Protocol::json);

using Attachments = Extras;

TEST_P(Attachments, OneOfAnySizeComesBackBesideItsMessage) {
  for (const std::size_t size : {1U, 20'000U, 258'000U, 258'100U, 16U << 20}) {
    const std::string bytes = noise(size);
    const std::string text(size / 2, 't');
    const Attachment whole(bytes);
    const auto reply = mirror(
        CallOptions().attachment(whole.slice(0, size / 3)).attachment(whole.slice(size / 3)), note(text));
    ASSERT_THAT(reply, Succeeds());
    EXPECT_TRUE(*reply.attachment().to_string() == bytes && reply->text() == text) << size;
  }
  EXPECT_THAT(mirror(CallOptions().attachment(Attachment(std::string((16 << 20) + 1, 'x')))),
              CallFails(Code::resource_exhausted, Execution::did_not_run,
                        "an attachment of 16777217 bytes is over the sender's limit of 16777216"));
}

TEST_P(Attachments, FileRegionsAreSentAmongOtherParts) {
  const Scratch files;
  const std::string contents = noise(3 << 20);
  const std::string path = files.write("data", contents);
  const auto options = CallOptions()
                           .attachment(*Attachment::from_file(path, 5, 10))
                           .attachment(Attachment("between"))
                           .attachment(*Attachment::from_file(path, 100));
  EXPECT_TRUE(*mirror(options).attachment().to_string() ==
              contents.substr(5, 10) + "between" + contents.substr(100));

  std::filesystem::resize_file(path, 1000);
  EXPECT_THAT(mirror(options),
              CallFails(Code::unavailable, Execution::did_not_run, "an attached file shrank"));
  EXPECT_THAT(mirror({}), Succeeds());
}

TEST_P(Attachments, LargeCallsThatAreCutShortLeaveTheConnectionSound) {
  const Attachment large(noise(8 << 20));
  for (int round = 0; round < 30; ++round) {
    const auto reply = mirror(CallOptions(round * 100us).attachment(large));
    EXPECT_TRUE(reply || reply.error().code() == Code::deadline_exceeded) << reply.error();
  }
  EXPECT_EQ(mirror(CallOptions().attachment(large)).attachment().size(), large.size());
  EXPECT_THAT(server.log.lines_with("closing"), IsEmpty());
}

ROOST_OVER_NATIVE(Attachments);

class Reverser final : public UntypedService {
 public:
  Reverser() : UntypedService("any.Thing", {"Three"}) {}

 private:
  Reply<std::string> on_call(Context& context, const std::string& request) override {
    co_return fmt::format("{}:{}", context.method().name(), std::string(request.rbegin(), request.rend()));
  }
  Status on_stream(WorkerContext& context, BlockingReader<std::string> requests,
                   BlockingWriter<std::string> replies) override {
    return replies.write(fmt::format("{}:{}", context.method().name(), requests.read().value_or("nothing")));
  }
};

using Untyped = Behaviour;

TEST_P(Untyped, AHandlerTakesEveryMethodOfItsInterfaceWithAnyBytes) {
  Node node(settings());
  Reverser reverser;
  Server server(node.runtime);
  server.add(reverser);
  ASSERT_THAT(server.start(), Succeeds());
  EXPECT_EQ(*node.runtime.method("any.Thing/One").blocking().call("\xff\0a"s), "One:a\0\xff"s);
  EXPECT_EQ(node.runtime.method("any.Thing/Two").blocking().call(noise(1 << 20))->size(), (1U << 20) + 4);
  const auto stream = node.runtime.method("any.Thing/Three").blocking().stream();
  EXPECT_THAT(stream.write("x"), Succeeds());
  EXPECT_EQ(stream.read(), "Three:x");
  EXPECT_THAT(stream.finish(), Succeeds());
}

TEST_P(Untyped, ACallerReachesATypedHandler) {
  WiredServer server(settings());
  run_on(server.runtime, [&]() -> asio::awaitable<void> {
    auto stored =
        server.runtime.method(std::string("lab.Lab/") + "Inflate").call({}, note("", 3).SerializeAsString());
    const auto reply = co_await std::move(stored);
    EXPECT_EQ(*reply, note("xxx").SerializeAsString());
  });
}

ROOST_OVER_NATIVE_AND_GRPC(Untyped);

}  // namespace
}  // namespace roost::test
