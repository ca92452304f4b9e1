#include "behaviour/behaviour.h"
#include "support/sockets.h"

namespace roost::test {
namespace {

class Limit : public Behaviour {
 protected:
  static auto refused(const char* text) {
    return CallFails(Code::resource_exhausted, told(Execution::did_not_run), text);
  }
};
auto waited() {
  return CallFails(Code::deadline_exceeded, Execution::did_not_run, "cap on calls or bytes in flight");
}

TEST_P(Limit, AtAClientsCapACallWaitsWithinItsDeadline) {
  WiredServer server(settings());
  Node caller(settings([](Settings& chosen) { chosen.client.max_calls_in_flight = 2; }));
  const auto lab = caller.lab(server.address());
  const std::array<Pending, 5> calls;
  for (const Pending& call : calls) lab.Block(note(""), call.callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  EXPECT_THAT(lab.blocking().Echo(50ms, note("")), waited());
  EXPECT_EQ(server.bench.entered, 2);
  server.bench.released = true;
  for (const Pending& call : calls) EXPECT_THAT(call.get(), Succeeds());
}

TEST_P(Limit, BytesAreCappedTooButOneCallOfAnySizeAlwaysFits) {
  WiredServer server(settings());
  Node caller(settings([](Settings& chosen) { chosen.client.max_bytes_in_flight = 1000; }));
  const auto lab = caller.lab(server.address());
  const Pending large;
  lab.Block(note(noise(5000)), large.callback());
  EXPECT_THAT(lab.blocking().Echo(50ms, note("x")), waited());
  server.bench.released = true;
  EXPECT_THAT(large.get(), Succeeds());
}

TEST_P(Limit, EachPermitComesBackOnceHoweverItsCallEnds) {
  WiredServer server(settings());
  const Socket dead = Socket::reserve();
  Node caller(settings([](Settings& chosen) { chosen.client.max_calls_in_flight = 3; }));
  const auto lab = caller.lab(server.address() + "," + dead.address());
  const std::vector<Pending> calls(3000);
  const std::stop_source stop;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const std::array options{CallOptions(), CallOptions(Duration(index * 10us)),
                             CallOptions().stop_token(stop.get_token()),
                             CallOptions().metadata("bad key", "")};
    lab.Mirror(options.at(index % options.size()), note("", index % 3 == 0 ? 5 : 0), calls[index].callback());
    if (index == 2000) stop.request_stop();
  }
  for (const Pending& call : calls) static_cast<void>(call.get());
  ASSERT_THAT(lab.blocking().Echo(note("")), Succeeds());

  const int before = server.bench.entered;
  const std::array<Pending, 3> held;
  for (const Pending& call : held) lab.Block(note(""), call.callback());
  EXPECT_TRUE(eventually([&] { return server.bench.entered == before + 3; }));
  EXPECT_THAT(lab.blocking().Echo(20ms, note("")), waited());
}

TEST_P(Limit, AServerRefusesCallsPastAMethodsAnInterfacesOrItsOwnCap) {
  const std::vector<std::pair<std::function<void(Settings&)>, const char*>> cases{
      {[](Settings& chosen) { chosen.server.limits["lab.Lab/Sleep"].max_concurrent_calls = 2; },
       "lab.Lab/Sleep is at its limit of 2"},
      {[](Settings& chosen) {
         chosen.server.limits = {{"lab.Lab", {.max_concurrent_calls = 2}},
                                 {"lab.Lab/Sleep", {.max_concurrent_calls = 3}}};
       },
       "lab.Lab is at its limit of 2"},
      {[](Settings& chosen) { chosen.server.max_concurrent_calls = 2; }, "it is at its limit of 2"}};
  for (const auto& [change, text] : cases) {
    WiredServer server(settings(change));
    for (int round = 1; round <= 2; ++round) {  // The places of a caller that has gone are free again.
      Node caller(settings());
      const auto lab = caller.lab(server.address());
      ASSERT_TRUE(eventually([&] { return server.bench.cancelled == 2 * (round - 1); }));
      for (int call = 0; call < 2; ++call) lab.Sleep(note("", 3'600'000), Pending().callback());
      ASSERT_TRUE(eventually([&] { return server.bench.entered == 2 * round; }));

      EXPECT_THAT(lab.blocking().Sleep(note("")), refused(text));
    }
  }
}

TEST_P(Limit, AMethodsOwnPoolKeepsItFromStarvingTheRest) {
  WiredServer server(settings([](Settings& chosen) {
    chosen.server.workers = 1;
    chosen.server.limits["lab.Lab/Block"] = {.workers = 2, .worker_queue = 0};
  }));
  Node caller(settings());
  const auto lab = caller.lab(server.address());
  for (int call = 0; call < 2; ++call) lab.Block(note(""), Pending().callback());
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 2; }));
  EXPECT_THAT(lab.blocking().Block(note("")), refused("its 2 workers are busy"));
  EXPECT_THAT(lab.blocking().Work(note("")), Succeeds());
}

TEST_P(Limit, OneForSomethingThatIsNotServedStopsTheStart) {
  EXPECT_THAT(
      [] {
        const WiredServer server(
            settings([](Settings& chosen) { chosen.server.limits["lab.Lab/Blok"] = {}; }));
      },
      ::testing::ThrowsMessage<Exception>(HasSubstr("limits are set for 'lab.Lab/Blok'")));
}

TEST_P(Limit, WithOneLoopAndOneWorkerACallIntoTheSameServerWorksOrFailsByItsDeadline) {
  WiredServer server(settings([](Settings& chosen) { chosen.threads = chosen.server.workers = 1; }));
  const auto lab = server.lab().blocking();
  EXPECT_THAT(lab.ForwardBlocking(note(server.address())), Succeeds());
  server.bench.on_work = [&] { EXPECT_THAT(lab.Block(50ms, note("")), Fails(Code::deadline_exceeded, "")); };
  EXPECT_THAT(lab.Work(note("")), Succeeds());
}

ROOST_OVER_EACH_WIRING(Limit);

}  // namespace
}  // namespace roost::test
