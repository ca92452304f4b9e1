#include "awkward.roost.h"
#include "no_package.roost.h"
#include "support/lab.h"
#include "support/matchers.h"
#include "support/process.h"

namespace roost::test {
namespace {

namespace odd = ::awkward::roost::awkward;
using Inner = ::deep::er::Outer::Inner;

class OddService final : public odd::ServiceService {
  Reply<Inner> delete_(Context& context, const Inner& request) override {
    EXPECT_EQ(context.method().path(), "awkward.roost.awkward.Service/delete");
    co_return request;
  }
  Result<odd::class_> Foo(WorkerContext& context, const odd::class_& /*request*/) override {
    return named(context);
  }
  Result<odd::class_> blocking_(WorkerContext& context, const odd::class_& /*request*/) override {
    return named(context);
  }
  Result<odd::class_> ServiceClient_(WorkerContext& context, const odd::class_& /*request*/) override {
    return named(context);
  }
  Reply<google::protobuf::Empty> FooAsync(Context& /*context*/, const odd::class_& /*request*/) override {
    co_return google::protobuf::Empty();
  }

  static odd::class_ named(const Context& context) {
    odd::class_ reply;
    reply.set_text(std::string(context.method().name()));
    return reply;
  }
};

class NoMethods final : public odd::EmptyService {};

class Forgetful final : public ::BareService {
  Reply<::Question> Ask(Context& /*context*/, const ::Question& request) override {
    co_return request.text() == "forget" ? ::Question() : request;
  }
};

class GeneratedCode : public ::testing::Test {
 protected:
  void SetUp() override {
    server.add(odd_service);
    server.add(no_methods);
    server.add(bare);
    ASSERT_THAT(server.start(), Succeeds());
  }

  Node node;
  OddService odd_service;
  NoMethods no_methods;
  Forgetful bare;
  Server server{node.runtime};
};

TEST_F(GeneratedCode, AwkwardNamesCompileAndStayIntactOnTheWire) {
  const auto client = node.runtime.client<odd::ServiceClient>().blocking();
  Inner zero;
  zero.set_value(0);
  EXPECT_TRUE(client.delete_(zero)->has_value());
  EXPECT_EQ(client.Foo({})->text(), "Foo");
  EXPECT_THAT(client.FooAsync({}), Succeeds());
  EXPECT_EQ(client.blocking_({})->text(), "blocking");
  EXPECT_EQ(client.ServiceClient_({})->text(), "ServiceClient");
  EXPECT_THAT(client.errno_({}), Fails(Code::unimplemented, "Service/errno"));
  EXPECT_EQ(node.runtime.lookup(odd::EmptyClient::kInterface)->providers.at(0).implementation,
            "roost::test::NoMethods");
}

TEST_F(GeneratedCode, AMissingRequiredFieldIsAnErrorOfWhoeverLeftItOut) {
  const auto client = node.runtime.client<::BareClient>().blocking();
  ::Question question;
  EXPECT_THAT(client.Ask(question),
              CallFails(Code::invalid_argument, Execution::did_not_run, "lacks required fields: text"));
  question.set_text("forget");
  EXPECT_THAT(client.Ask(question), CallFails(Code::internal, Execution::ran, "lacks required fields: text"));
  question.set_text("hi");
  EXPECT_EQ(client.Ask(question)->text(), "hi");
}

// What protoc prints when it fails, or else the header that it makes.
std::string generate(const std::string& proto) {
  const Scratch files;
  files.write("a/b.proto", proto);
  Process protoc({ROOST_PROTOC, "--plugin=" + program("protoc-gen-roost"), "--proto_path=" + files.path(),
                  "--roost_out=" + files.path(), "a/b.proto"});
  return protoc.wait() == 0 ? files.read("a/b.roost.h") : "failed: " + protoc.output();
}

TEST(Generator, NamesWhatItCannotGenerate) {
  const std::string head = "syntax = 'proto3'; package p; message M {} ";

  EXPECT_THAT(generate(head + "service S {} message SClient {}"), HasSubstr("p.SClient is defined already"));
  EXPECT_THAT(generate(head + "service S {} service SService {}"),
              HasSubstr("p.SService is defined already"));
  EXPECT_THAT(generate(head + "service S { rpc new(M) returns (M); rpc new_(M) returns (M); }"),
              HasSubstr("p.S.new and p.S.new_ would both be named new_"));
}

TEST(Generator, GivesTheSameHeaderForAFileSavedOnWindows) {
  const std::string clean =
      generate("syntax = 'proto3';\nmessage M {}\nservice S { rpc Go(M) returns (M); }\n");
  EXPECT_THAT(clean, HasSubstr("class SClient"));
  EXPECT_EQ(
      generate("\xEF\xBB\xBFsyntax = 'proto3';\r\nmessage M {}\r\n\r\nservice S { rpc Go(M) returns (M); }"),
      clean);
}

}  // namespace
}  // namespace roost::test
