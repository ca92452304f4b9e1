#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/loop_group.h"
#include "roost/client/stub.h"

namespace roost::detail {
namespace {

// How long past its deadline a caller waits for its loop to end the call, before it leaves without that.
constexpr Duration kGrace = std::chrono::milliseconds(250);

// The caller sleeps on a futex, since the standard library's semaphores spin first, which costs many
// callers most of their throughput.
class BlockingCall final : public ClientCall, public Pooled {
 public:
  BlockingCall(PreparedCall&& call, ReplyParser parse) : ClientCall(std::move(call)), parse_(parse) {}

  // A cancellation that is on its way holds the call too.
  struct Release {
    void operator()(BlockingCall* call) const { call->release(); }
  };
  using Owner = std::unique_ptr<BlockingCall, Release>;

  static Status run(Owner call) {
    const Method method = call->method;
    call->mark_blocking();
    call->start();
    if (call->wait_until(call->loop().has_manual_clock() ? TimePoint::max() : call->deadline + kGrace)) {
      return call->outcome();
    }

    // A call that has not arrived by now finds its deadline past, and is never sent.
    const Execution execution = call->arrived() ? Execution::may_have_run : Execution::did_not_run;
    if (call->move_to(State::deserted)) {
      static_cast<void>(call.release());  // The loop lets go of it instead.
      return Error(Code::deadline_exceeded,
                   "timed out while the event loop that carries the call was held up", execution)
          .with_call({std::string(method.path())});
    }
    call->wait_until(TimePoint::max());
    return call->outcome();
  }

 private:
  // The loop and the caller each try to leave `waiting`, so only one of them has the response.
  enum class State : std::uint32_t { waiting, replying, done, deserted };

  bool move_to(State next) {
    State expected = State::waiting;
    return state_.compare_exchange_strong(expected, next);
  }

  bool wait_until(TimePoint limit) {
    const auto [seconds, nanoseconds] = std::lldiv(limit.time_since_epoch().count(), std::nano::den);
    const timespec until{seconds, nanoseconds};
    for (State seen = state_; seen != State::done; seen = state_) {
      const long slept = syscall(SYS_futex, &state_, FUTEX_WAIT_BITSET_PRIVATE, seen, &until, nullptr,
                                 FUTEX_BITSET_MATCH_ANY);
      if (slept != 0 && errno == ETIMEDOUT) return false;
    }
    return true;
  }

  bool parse(const Encoded& reply) override {
    return !move_to(State::replying) || parse_.parse(reply, parse_.response);
  }

  // The caller may free the call as soon as it is done. The kernel uses only the word's address after that.
  void complete(Where /*where*/) override {
    void* word = &state_;
    if (state_.exchange(State::done) == State::deserted) return release();
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
  }

  void destroy() override { delete this; }

  ReplyParser parse_;
  std::atomic<State> state_ = State::waiting;
};

}  // namespace

Status call_and_wait(PreparedCall&& call, ReplyParser parse) {
  BlockingCall::Owner blocking(new BlockingCall(std::move(call), parse));
  if (Status allowed = check_may_block("a blocking call"); !allowed) {
    return allowed.error().with_call({std::string(blocking->method.path())});
  }
  return BlockingCall::run(std::move(blocking));
}

}  // namespace roost::detail
