#include "behaviour/behaviour.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

// Logs each hook. It refuses or throws if the call's "<name>" metadata says so.
class Recorder final : public ServerInterceptor, public ClientInterceptor {
 public:
  Recorder(std::string name, const CapturedLog& log)
      : name_(std::move(name)), log_({.logger = log.logger(), .rate = 0}) {}

  asio::awaitable<Status> before(Context& context) override { co_return enter(context.metadata()); }
  void after(Context& context, const Status& outcome) override {
    context.reply_metadata().add(name_, "was here");
    leave(outcome);
  }
  Status before(const ClientContext& context) override { return enter(context.metadata); }
  void after(const ClientContext& /*context*/, const Status& outcome) override { leave(outcome); }

 private:
  Status enter(const Metadata& metadata) const {
    log_.info(">{}", name_);
    if (metadata.get(name_) == "throw") throw std::runtime_error("as asked");
    return metadata.get(name_) == "refuse" ? permission_denied("as asked") : Status();
  }
  void leave(const Status& outcome) const { log_.info("<{}{}", name_, outcome ? "" : "!"); }

  std::string name_;
  Log log_;
};

class Interceptors : public Behaviour {
 protected:
  // The hooks that have run since it was last called.
  std::string order() {
    std::string text;
    const auto lines = hooks.lines_with("");
    for (; reported < lines.size(); ++reported) text += lines[reported];
    return text;
  }

  CapturedLog hooks;
  std::size_t reported = 0;
  Settings recorded = settings([this](Settings& chosen) {
    chosen.client.interceptors = {std::make_shared<Recorder>("a", hooks),
                                  std::make_shared<Recorder>("b", hooks)};
    chosen.server.interceptors = {std::make_shared<Recorder>("c", hooks),
                                  std::make_shared<Recorder>("d", hooks)};
  });
  WiredServer server{recorded};
  lab::LabClient::Blocking lab = server.lab().blocking();
};

TEST_P(Interceptors, NestInTheOrderTheyWereAddedAndSeeTheOutcome) {
  EXPECT_EQ(lab.Work(note("")).metadata().get("d"), "was here");
  EXPECT_EQ(order(), ">a>b>c>d<d<c<b<a");
  EXPECT_THAT(lab.Throw(note("")), Fails(Code::internal, "threw"));
  EXPECT_EQ(order(), ">a>b>c>d<d!<c!<b!<a!");
}

TEST_P(Interceptors, ARefusalOrAnExceptionStopsTheCallThere) {
  EXPECT_THAT(lab.Echo(CallOptions().metadata("c", "refuse"), note("")),
              CallFails(Code::permission_denied, told(Execution::did_not_run), "as asked"));
  EXPECT_EQ(order(), ">a>b>c<c!<b!<a!");
  EXPECT_THAT(lab.Echo(CallOptions().metadata("a", "refuse"), note("")),
              CallFails(Code::permission_denied, Execution::did_not_run, "as asked"));
  EXPECT_EQ(order(), ">a<a!");
  for (const char* name : {"b", "d"}) {
    EXPECT_THAT(lab.Echo(CallOptions().metadata(name, "throw"), note("")), Fails(Code::internal, "threw"));
  }
  EXPECT_EQ(server.bench.entered, 0);
}

TEST_P(Interceptors, SeeACallThatFailsOverOnce) {
  const std::array dead{Socket::reserve(), Socket::reserve()};
  EXPECT_EQ(server.lab(dead[0].address() + "," + dead[1].address())
                .blocking()
                .Echo(note(""))
                .error()
                .attempts()
                .size(),
            2U);
  EXPECT_EQ(order(), ">a>b<b!<a!");
}

ROOST_OVER_EACH_WIRING(Interceptors);

using Shipped = Behaviour;

TEST_P(Shipped, OnlyAListedBearerTokenPassesAndNoneReachesALog) {
  const CapturedLog access;
  const WiredServer server(settings([&](Settings& chosen) {
    chosen.server.interceptors = {server_access_log(access.logger()),
                                  require_bearer_token({"old-secret\r\n", "new-secret"})};
  }));
  Node caller(settings([](Settings& chosen) {
    chosen.client.interceptors = {send_bearer_token("new-secret\n", {"lab.Lab"})};
  }));
  const auto with = [&](const char* value) {
    return caller.lab(server.address())
        .blocking()
        .Echo(CallOptions().metadata("authorization", value), note(""));
  };
  EXPECT_THAT(caller.lab(server.address()).blocking().Echo(note("")), Succeeds());
  EXPECT_THAT(with("bearer old-secret"), Succeeds());
  for (const char* value :
       {"", "Bearer ", "Bearer new-secre", "Bearer new-secretnew-secret", "Basic new-secret", "new-secret"}) {
    EXPECT_THAT(with(value), CallFails(Code::unauthenticated, told(Execution::did_not_run), "bearer token"))
        << value;
  }
  EXPECT_EQ(server.bench.entered, 2);
  EXPECT_THAT(access.lines_with(": OK"),
              ElementsAre(::testing::MatchesRegex(
                              "served lab.Lab/Echo to 127.0.0.1:[0-9]+: OK in .*s trace=[0-9a-f]+"),
                          ::testing::_));
  EXPECT_EQ(access.lines_with("UNAUTHENTICATED").size(), 6U);
  EXPECT_THAT(access.lines_with("secre"), IsEmpty());
}

TEST_P(Shipped, TheAccessLogListsCallsThatTheServerTurnsAway) {
  const CapturedLog access;
  const WiredServer server(
      settings([&](Settings& chosen) { chosen.server.interceptors = {server_access_log(access.logger())}; }));
  EXPECT_THAT(Node(settings()).runtime.method("lab.Lab/Nope", server.address()).blocking().call(""),
              Fails(Code::unimplemented, "Nope"));
  EXPECT_THAT(
      access.lines_with(""),
      ElementsAre(::testing::MatchesRegex("refused lab.Lab/Nope to 127.0.0.1:[0-9]+: UNIMPLEMENTED: .*")));
}

TEST_P(Shipped, ATokenGoesOnlyToTheInterfacesThatItIsFor) {
  const WiredServer server(settings());
  Node caller(settings([](Settings& chosen) {
    chosen.client.interceptors = {send_bearer_token("secret", {"other.Service"})};
  }));
  EXPECT_THAT(caller.lab(server.address()).blocking().Mirror(note("")).metadata().entries(), IsEmpty());
  EXPECT_THROW(require_bearer_token({}), Exception);
  EXPECT_THROW(require_bearer_token({" "}), Exception);
  EXPECT_THROW(send_bearer_token("secret", {}), Exception);
}

ROOST_OVER_EACH_WIRING(Shipped);

}  // namespace
}  // namespace roost::test
