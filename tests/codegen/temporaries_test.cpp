// The natural ways to write a call, each of which some compiler or design gets wrong. Strings are long
// enough to live on the heap, so that a double free or a late read cannot go unnoticed.
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include "support/eventually.h"
#include "support/lab.h"
#include "support/matchers.h"

namespace roost::test {
namespace {

// g++ 12 destroys an aggregate temporary in a co_await expression twice.
static_assert(!std::is_aggregate_v<CallOptions> && !std::is_aggregate_v<Error> &&
              !std::is_aggregate_v<Status> && !std::is_aggregate_v<Result<lab::Note>> &&
              !std::is_aggregate_v<lab::LabClient> && !std::is_aggregate_v<Endpoint> &&
              !std::is_aggregate_v<Attachment> && !std::is_aggregate_v<Metadata> &&
              !std::is_aggregate_v<detail::PreparedCall>);

std::string text(char letter) {
  std::string repeated(200, letter);
  return repeated;
}

class Temporaries : public ::testing::Test {
 protected:
  LabServer server;
  Node caller;
  lab::LabClient lab = caller.lab(server.address());
};

TEST_F(Temporaries, MayBeAwaitedWithAndWithoutOptions) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    std::string replies = (co_await lab.Echo(note(text('a'))))->text();
    replies += (co_await lab.Echo(20s, note(text('b'))))->text();
    replies += (co_await lab.Echo(CallOptions().timeout(20s), note(text('c'))))->text();
    replies += (co_await lab.Echo({}, note(text('d'))))->text();
    replies += (co_await lab.Echo({}))->text();
    replies += (co_await caller.lab(server.address()).Echo(*co_await lab.Echo(note(text('e')))))->text();
    EXPECT_EQ(replies, text('a') + text('b') + text('c') + text('d') + text('e'));
  });
}

TEST_F(Temporaries, MayCarryOptionsThatOwnMemory) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    const auto reply = co_await lab.Mirror(
        CallOptions().metadata("key", text('m')).attachment(Attachment(text('a'))), note(text('n')));
    EXPECT_EQ(reply.metadata().get("key"), text('m'));
    const Status written =
        co_await lab.oneway().Echo(CallOptions().metadata("key", text('m')), note(text('n')));
    EXPECT_THAT(written, Succeeds());
  });
}

TEST_F(Temporaries, AStoredAwaitableOwnsItsRequestItsOptionsAndItsClient) {
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    std::vector<Reply<lab::Note>> stored;
    stored.push_back(caller.lab(server.address()).Echo(CallOptions(20s), note(text('a'))));
    lab::Note reused = note(text('b'));
    stored.push_back(lab.Echo(reused));
    reused.set_text(text('x'));
    stored.push_back(lab.Echo(reused));  // Never awaited, so never sent.

    const auto second = co_await std::move(stored[1]);
    const auto first = co_await std::move(stored[0]);
    EXPECT_EQ(first->text() + second->text(), text('a') + text('b'));
  });
  EXPECT_EQ(server.bench.entered, 2);
}

TEST_F(Temporaries, ACoroutineCancelledWhileSuspendedResumesOnItsOwnExecutorAndFreesEachThingOnce) {
  asio::io_context own;
  asio::cancellation_signal signal;
  const auto held = std::make_shared<int>();
  Result<lab::Note> reply;
  const auto call = [&](std::shared_ptr<int> /*held_by_the_frame*/) -> asio::awaitable<void> {
    reply = co_await lab.Echo(note(text('a')));
    EXPECT_THAT(reply, Succeeds());
    reply = co_await lab.Sleep(20s, note(text('b'), 3'600'000));
    EXPECT_TRUE(own.get_executor().running_in_this_thread());
  };
  asio::co_spawn(own, call(held), asio::bind_cancellation_slot(signal.slot(), asio::detached));
  ASSERT_TRUE(eventually([&] {
    own.poll();
    return server.bench.entered == 2;
  }));
  signal.emit(asio::cancellation_type::terminal);
  own.run();
  EXPECT_THAT(reply, CallFails(Code::cancelled, Execution::may_have_run, "cancelled"));
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(Temporaries, AClientMayGoInsideItsOwnCallback) {
  auto client = std::make_unique<lab::LabClient>(caller.lab(server.address()));
  const Pending call;
  run_on(caller.runtime, [&]() -> asio::awaitable<void> {
    client->Echo(note(text('a')), [&client, done = call.callback()](Result<lab::Note> reply) {
      client.reset();
      done(std::move(reply));
    });
    co_return;
  });
  EXPECT_EQ(call.get()->text(), text('a'));
}

}  // namespace
}  // namespace roost::test
