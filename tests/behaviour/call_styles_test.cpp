#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include "behaviour/behaviour.h"
#include "support/relay.h"

namespace roost::test {
namespace {

using lab::Note;

class CallStyles : public Behaviour {
 protected:
  WiredServer server{settings()};
  Node caller{settings()};
  lab::LabClient lab = caller.lab(server.address());
};

TEST_P(CallStyles, Blocking) { EXPECT_EQ(lab.blocking().Echo(note("hi"))->text(), "hi"); }

TEST_P(CallStyles, Future) { EXPECT_EQ(lab.Echo(note("hi"), asio::use_future).get()->text(), "hi"); }

TEST_P(CallStyles, Deferred) {
  auto unstarted = lab.Echo(note("hi"), asio::deferred);
  EXPECT_THAT(lab.blocking().Echo(note("first")), Succeeds());
  EXPECT_EQ(server.bench.entered, 1);
  const Pending call;
  std::move(unstarted)(call.callback());
  EXPECT_EQ(call.get()->text(), "hi");
}

TEST_P(CallStyles, ACoroutineStaysOnItsLoop) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    const auto thread = std::this_thread::get_id();
    const auto reply = co_await lab.Echo(note("hi"));
    EXPECT_EQ(reply->text(), "hi");
    EXPECT_EQ(std::this_thread::get_id(), thread);
  });
}

TEST_P(CallStyles, AwaitablesCanBeCombined) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    using namespace asio::experimental::awaitable_operators;
    const auto both = co_await (lab.Sleep(note("a"), asio::use_awaitable) && lab.Echo(note("b")));
    EXPECT_EQ(std::get<0>(both)->text() + std::get<1>(both)->text(), "ab");
    const auto first = co_await (lab.Sleep(note("slow", 3'600'000)) || lab.Echo(note("fast")));
    EXPECT_EQ(std::get<1>(first)->text(), "fast");
  });
}

TEST_P(CallStyles, ACallbackRunsOnItsOwnExecutorWhichTheCallKeepsRunning) {
  asio::io_context own;
  const auto strand = asio::make_strand(own);
  std::string text;
  lab.Sleep(note("hi", 20),
            asio::bind_executor(strand, [&, only_moves = std::make_unique<int>()](Result<Note> reply) {
              EXPECT_TRUE(strand.running_in_this_thread());
              text = reply->text();
            }));
  own.run();
  EXPECT_EQ(text, "hi");
}

TEST_P(CallStyles, ACallbackNeverRunsInsideTheCallThatStartsIt) {
  const Pending call;
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    caller.lab("not an address").Echo(note("hi"), call.callback());
    EXPECT_FALSE(call.done());
    co_return;
  });
  EXPECT_THAT(call.get(), CallFails(Code::invalid_argument, Execution::did_not_run,
                                    "'not an address' is not an address"));
}

TEST_P(CallStyles, ACallbackThatThrowsHarmsNoOtherCall) {
  const Pending next;
  lab.Echo(note("first"), [](const Result<Note>& /*reply*/) { throw std::runtime_error("oops"); });
  lab.Echo(note("second"), next.callback());
  EXPECT_EQ(next.get()->text(), "second");
  EXPECT_TRUE(eventually([&] { return caller.log.has("the callback of a call threw: oops"); }));
}

TEST_P(CallStyles, BlockingOnALoopFailsInsteadOfDeadlocking) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    EXPECT_THAT(lab.blocking().Echo(note("hi")),
                CallFails(Code::failed_precondition, Execution::did_not_run, "would block"));
    co_return;
  });
}

TEST_P(CallStyles, ACancellationSlotEndsTheCallAndReachesTheHandler) {
  asio::cancellation_signal signal;
  asio::io_context own;
  const Pending call;
  lab.Sleep(note("", 3'600'000),
            asio::bind_executor(own, asio::bind_cancellation_slot(signal.slot(), call.callback())));
  ASSERT_TRUE(eventually([&] { return server.bench.entered == 1; }));
  signal.emit(asio::cancellation_type::terminal);
  own.run();
  EXPECT_THAT(call.get(), CallFails(Code::cancelled, Execution::may_have_run, "cancelled after"));
  EXPECT_TRUE(eventually([&] { return server.bench.cancelled == 1; }));
  EXPECT_THAT(lab.blocking().Sleep(note("the next handler is not cancelled", 1)), Succeeds());
  EXPECT_EQ(server.bench.cancelled, 1);
}

TEST_P(CallStyles, CallsShareAConnectionAndOvertakeEachOther) {
  const Relay relay(server.endpoint());
  const Pending slow;
  caller.lab(relay.address()).Block(note("slow"), slow.callback());
  EXPECT_EQ(caller.lab(relay.address()).blocking().Echo(note("fast"))->text(), "fast");
  EXPECT_FALSE(slow.done());
  server.bench.released = true;
  EXPECT_EQ(slow.get()->text(), "slow");
  EXPECT_EQ(relay.connections_made(), 1U);
}

TEST_P(CallStyles, EachOfManyRacingCallsEndsOnceAndWithItsOwnReply) {
  constexpr std::size_t kThreads = 4;
  constexpr std::size_t kCallsEach = 1500;
  std::vector<std::atomic<int>> endings(kThreads * kCallsEach);
  std::vector<std::jthread> threads;
  for (std::size_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      asio::io_context own;
      std::vector<asio::cancellation_signal> signals(kCallsEach);
      for (std::size_t call = 0; call < kCallsEach; ++call) {
        const std::size_t number = thread * kCallsEach + call;
        auto check = [&endings, number](Result<Note> reply) {
          ++endings[number];
          EXPECT_TRUE(reply ? reply->text() == std::to_string(number) : number % 3 != 0) << number;
        };
        // A third is left alone, a third races its deadline, and a third races a cancellation.
        lab.Sleep(number % 3 == 1 ? Duration(number % 40 * 100us) : kPatience,
                  note(std::to_string(number), static_cast<int>(number % 2)),
                  asio::bind_executor(own, asio::bind_cancellation_slot(signals[call].slot(), check)));
        if (call > 10 && (number - 10) % 3 == 2) signals[call - 10].emit(asio::cancellation_type::terminal);
        if (call % 16 == 0) own.run_one();
        own.restart();
      }
      own.run();
    });
  }
  threads.clear();
  EXPECT_TRUE(
      std::all_of(endings.begin(), endings.end(), [](const std::atomic<int>& count) { return count == 1; }));
}

TEST_P(CallStyles, EachCallEndsOnceWhenALostConnectionRacesItsReplyItsDeadlineAndItsCancellation) {
  Relay relay(server.endpoint());
  Node racer(
      settings([](Settings& chosen) { chosen.client.redial_first = chosen.client.redial_longest = 1ms; }));
  const auto client = racer.lab(relay.address());
  for (int round = 0; round < 20; ++round) {
    const std::stop_source stop;
    const std::vector<Pending> calls(60);
    const auto text = [round](std::size_t index) { return fmt::format("{}.{}", round, index); };
    for (std::size_t index = 0; index < calls.size(); ++index) {
      const std::array options{CallOptions(), CallOptions(Duration(index * 200us)),
                               CallOptions().stop_token(stop.get_token())};
      client.Sleep(options.at(index % options.size()), note(text(index), static_cast<int>(index / 4)),
                   calls[index].callback());
    }
    static_cast<void>(calls.front().get());
    relay.heal();  // It drops the connection.
    stop.request_stop();
    for (std::size_t index = 0; index < calls.size(); ++index) {
      const Result<Note>& reply = calls[index].get();
      EXPECT_TRUE(!reply || reply->text() == text(index)) << text(index);
    }
  }
  EXPECT_TRUE(eventually([&] { return client.blocking().Echo(note("")).ok(); }));
  EXPECT_THAT(racer.log.lines_with("threw"), IsEmpty());
}

TEST_P(CallStyles, ATypeErasedHandler) {
  const Pending call;
  lab.Echo(note("hi"), asio::any_completion_handler<void(Result<Note>)>(call.callback()));
  EXPECT_EQ(call.get()->text(), "hi");
}

TEST_P(CallStyles, APlainCallbacksCallCanBeCancelledFromTheCallingThreadAtAnyMoment) {
  asio::cancellation_signal signal;
  for (int round = 0; round < 500; ++round) {
    const Pending call;
    lab.Echo(note("hi"), asio::bind_cancellation_slot(signal.slot(), call.callback()));
    for (; !call.done(); std::this_thread::yield()) signal.emit(asio::cancellation_type::terminal);
    signal.emit(asio::cancellation_type::terminal);
    ASSERT_TRUE(call.get() || call.get().error().code() == Code::cancelled);
  }
}

ROOST_OVER_EACH_WIRING(CallStyles);

}  // namespace
}  // namespace roost::test
