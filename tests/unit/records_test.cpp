#include "directory/records.h"

#include "runtime/registry_url.h"
#include "support/matchers.h"
#include "zk/access.h"

namespace roost::test {
namespace {

Provider with_defaults(std::string implementation) {
  Provider provider;
  provider.address = {"10.0.0.1", 80};
  provider.implementation = std::move(implementation);
  return provider;
}

Result<Provider> read(std::string_view data) { return read_provider("10.0.0.1:80", data); }

TEST(ProviderRecord, HasTheDocumentedForm) {
  Provider provider = with_defaults("shop::Orders");
  provider.instance = "ab12";
  provider.weight = 0;
  provider.zone = "a \"quoted\" zone";
  provider.tags = {{"track", "canary"}};
  provider.heartbeats = true;
  const std::string data =
      R"({"version":1,"implementation":"shop::Orders","protocols":["roost"],"instance":"ab12",)"
      R"("weight":0,"zone":"a \"quoted\" zone","tags":{"track":"canary"},"heartbeats":true})";
  EXPECT_EQ(write_provider(provider), data);
  EXPECT_EQ(*read(data), provider);
}

TEST(ProviderRecord, AnotherToolsBareClassNameOrNothingGivesDefaults) {
  EXPECT_EQ(*read(""), with_defaults(""));
  EXPECT_EQ(*read(" \r\n"), with_defaults(""));
  EXPECT_EQ(*read("com.example.Orders$Impl"), with_defaults("com.example.Orders$Impl"));
  EXPECT_EQ(*read("\xEF\xBB\xBFshop::Orders<int>\r\n"), with_defaults("shop::Orders<int>"));
}

TEST(ProviderRecord, UnknownKeysAndAnEditorsPaddingAreIgnored) {
  EXPECT_EQ(*read("\xEF\xBB\xBF{\r\n \"implementation\": \"X\",\r\n \"later\": {\"a\": [1]}\r\n}\r\n"),
            with_defaults("X"));
}

TEST(ProviderRecord, SaysWhyItCannotBeRead) {
  EXPECT_THAT(read("{\"implementation\":"), Fails(Code::invalid_argument, "not valid"));
  EXPECT_THAT(read("\x01\xff\xfe"), Fails(Code::invalid_argument, "not valid"));
  EXPECT_THAT(read("[1]"), Fails(Code::invalid_argument, "not valid"));
  EXPECT_THAT(read("{\"weight\":-1}"), Fails(Code::invalid_argument, "not valid"));
  EXPECT_THAT(read("{\"a\":" + std::string(30'000, '[')), Fails(Code::invalid_argument, "not valid"));
  EXPECT_THAT(read("{\"version\":2}"), Fails(Code::invalid_argument, "format version 2"));
  EXPECT_THAT(read(std::string(100'000, 'x')), Fails(Code::invalid_argument, "100000 bytes"));
  EXPECT_THAT(read_provider("lock-0001", ""), Fails(Code::invalid_argument, "not an ip:port"));
  EXPECT_THAT(read_provider("10.0.0.1:0", ""), Fails(Code::invalid_argument, "not an ip:port"));
}

TEST(EvictionRecord, HasTheDocumentedForm) {
  const std::string data =
      R"({"version":1,"instance":"ab12","address":"10.0.0.1:80","interfaces":["a.B"],"reason":"why",)"
      R"("monitor":"10.0.0.2:81","evicted_at":"2027-01-02T03:12:40Z",)"
      R"("idle_events":["2027-01-02T03:09:02Z"],"clean_spell":"30s"})";
  const auto record = read_eviction(data);
  ASSERT_THAT(record, Succeeds());
  EXPECT_EQ(record->clean_spell().seconds(), 30);
  EXPECT_EQ(write_eviction(*record), data);
}

TEST(RuleRecords, HaveTheDocumentedForms) {
  EXPECT_EQ(write_cordon({"disk"}), R"({"version":1,"reason":"disk"})");
  EXPECT_EQ(write_weight(0), R"({"version":1,"weight":0})");
  const std::vector<Route> routes{{"track", "canary", 2.5}};
  const std::string data = R"({"version":1,"routes":[{"tag":"track=canary","percent":2.5}]})";
  EXPECT_EQ(write_routes(routes), data);
  EXPECT_EQ(*read_routes("\xEF\xBB\xBF" + data + "\r\n"), routes);
  EXPECT_EQ(*read_cordon(""), Cordon());
  EXPECT_EQ(*read_weight(write_weight(0)), 0U);
  const std::string lifted = R"({"version":1,"lifted":true})";
  EXPECT_EQ(write_lifted_rule(), lifted);
  EXPECT_FALSE(*read_cordon(lifted) || *read_weight(lifted) || *read_routes(lifted));
}

TEST(RuleRecords, SayWhyTheyCannotBeRead) {
  EXPECT_THAT(read_weight(R"({"wieght": 5})"), Fails(Code::invalid_argument, "it has no weight"));
  EXPECT_THAT(read_weight(R"({"weight": -5})"), Fails(Code::invalid_argument, "weight"));
  EXPECT_THAT(read_routes(R"({"routes": [{"tag": "a=b"}]})"), Fails(Code::invalid_argument, "and a percent"));
  EXPECT_THAT(read_routes(write_routes({{"a", "b", 60}, {"a", "c", 41}})),
              Fails(Code::invalid_argument, "at most 100"));
  EXPECT_THAT(read_cordon(R"({"version": 2})"), Not(Succeeds()));
}

TEST(Access, DerivesZooKeepersDigestAndNeverQuotesAPassword) {
  // The example of ZooKeeper's own DigestAuthenticationProvider.
  const std::string super = "super:D/InIHSb7yEEbrWz8b9l71RjZJU=";
  EXPECT_EQ(zk::Access::parse(" super:test\r\n", "")->writers().at(0).id, super);
  EXPECT_EQ(zk::Access::parse("a:b", super)->writers().at(1).id, super);
  EXPECT_THAT(zk::Access::parse("super:hunter2", super), Fails(Code::unauthenticated, "wrong password"));
  for (const auto& wrong : {zk::Access::parse("hunter2", ""), zk::Access::parse("a:b", "c:hunter2")}) {
    ASSERT_THAT(wrong, Fails(Code::invalid_argument, "user:"));
    EXPECT_THAT(wrong.error().message(), Not(HasSubstr("hunter2")));
  }
}

TEST(InterfaceName, CannotLeaveItsPlaceInAPath) {
  EXPECT_THAT(check_interface_name("shop.v1.Orders_2"), Succeeds());
  for (const char* name : {"", ".", "..", "a/b", "../roost", "a..b", "a b", "a\n", ".a", "a."}) {
    EXPECT_THAT(check_interface_name(name), Fails(Code::invalid_argument, "not an interface name")) << name;
  }
}

TEST(RegistryUrl, IsReadHoweverItIsTyped) {
  const auto normal = [](std::string_view text) {
    return std::get<zk::Location>(*parse_registry_url(text)).to_string();
  };
  EXPECT_EQ(normal("zk://a:1,[::1]:2/x/y"), "zk://a:1,[::1]:2/x/y");
  EXPECT_EQ(normal(" ZK://A , b:2 ,/x//y/ \r\n"), "zk://a:2181,b:2/x/y");
  EXPECT_EQ(normal("zk://a:1/"), "zk://a:1");
  EXPECT_THAT(std::get<std::vector<Endpoint>>(*parse_registry_url("static://a:1")),
              ElementsAre(Endpoint("a", 1)));
}

TEST(RegistryUrl, SaysWhatIsWrong) {
  EXPECT_THAT(parse_registry_url("127.0.0.1:2181"), Fails(Code::invalid_argument, "write zk://"));
  EXPECT_THAT(parse_registry_url("etcd://a:1"), Fails(Code::invalid_argument, "write zk://"));
  EXPECT_THAT(parse_registry_url("zk://"), Fails(Code::invalid_argument, "write zk://"));
  EXPECT_THAT(parse_registry_url("zk://a:1/x/.."), Fails(Code::invalid_argument, "write zk://"));
  EXPECT_THAT(parse_registry_url("static://a"), Fails(Code::invalid_argument, "write static://host:port"));
}

}  // namespace
}  // namespace roost::test
