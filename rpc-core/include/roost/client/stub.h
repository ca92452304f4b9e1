#pragma once

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <concepts>
#include <thread>

#include "roost/client/client_call.h"

// Adapts the one call operation to each style of caller. Generated clients are thin wrappers over this.
namespace roost::detail {

// Anything but a message, so that `Get(options, request)` is never read as `Get(request, token)`.
template <class Token>
concept CallToken =
    !std::derived_from<std::remove_cvref_t<Token>, Message> && !std::convertible_to<Token, std::string_view>;

using DefaultToken = asio::use_awaitable_t<>;

// The response of a oneway call, whose outcome is a Status.
struct NoReply {};

template <class Response>
inline constexpr Shape kShapeOf = std::is_same_v<Response, NoReply> ? Shape::oneway : Shape::unary;

template <class Response>
using OutcomeOf = std::conditional_t<std::is_same_v<Response, NoReply>, Status, Result<Response>>;

template <class Response>
bool decode_into(const Encoded& reply, Result<Response>& outcome) {
  return decode(reply, *outcome);
}
inline bool decode_into(const Encoded& /*reply*/, Status& /*outcome*/) { return true; }

// Holds a handler back until the thread that queued it has let go of its executor, since the handler's end
// may be the cue to destroy that executor's context. The wait is a few instructions long.
class Handover {
 public:
  void finish() { finished_.store(true, std::memory_order_release); }
  void await() const {
    while (std::this_thread::get_id() != giver_ && !finished_.load(std::memory_order_acquire)) {
      std::this_thread::yield();
    }
  }

 private:
  std::thread::id giver_ = std::this_thread::get_id();
  std::atomic<bool> finished_ = false;
};

// A call that ends in an Asio completion handler, on that handler's executor. A handler that has none,
// such as a plain lambda, runs on the call's event loop.
template <class Response, class Handler>
class AsyncCall final : public ClientCall, public Pooled {
 public:
  static void launch(PreparedCall&& prepared, Handler&& handler) {
    auto* call = new AsyncCall(std::move(prepared), std::move(handler));
    call->start();
  }

 private:
  // An executor that is shutting down destroys what it was given instead of running it, so that must own the
  // call.
  struct Release {
    void operator()(AsyncCall* call) const { call->release(); }
  };
  using Owner = std::unique_ptr<AsyncCall, Release>;

  using Executor = asio::associated_executor_t<Handler>;
  // What stands for none depends on Asio's version.
  static constexpr bool kHasExecutor = !std::is_same_v<Executor, asio::associated_executor_t<void (*)()>>;

  AsyncCall(PreparedCall&& prepared, Handler&& handler)
      : ClientCall(std::move(prepared)), handler_(std::move(handler)) {
    if constexpr (kHasExecutor) {
      if (const Executor executor = asio::get_associated_executor(handler_); !is_own(executor)) {
        elsewhere_.emplace(executor);
      }
    }
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      // A handler with an executor clears its slot in time. The slot of any other must keep the call alive.
      if constexpr (!kHasExecutor) hold();
      slot.assign(
          [call = std::conditional_t<kHasExecutor, AsyncCall*, Owner>(this)](asio::cancellation_type type) {
            // The handler may have run, so a cancellation that demands no side effects cannot be honoured.
            if (!!(type & (asio::cancellation_type::terminal | asio::cancellation_type::partial))) {
              call->cancel();
            }
          });
    }
  }

  bool is_own(const Executor& executor) const {
    if constexpr (std::is_same_v<Executor, asio::any_io_executor>) {
      return starts_on(executor);
    } else {
      return false;
    }
  }

  bool parse(const Encoded& reply) override { return decode_into(reply, outcome_); }

  void complete(Where where) override {
    if (where == Where::on_loop) return send_to_handler(Owner(this));
    asio::post(asio::system_executor(), [call = Owner(this)]() mutable { send_to_handler(std::move(call)); });
  }

  static void send_to_handler(Owner call) {
    if (!call->elsewhere_) return deliver(std::move(call));
    const auto handover = std::make_shared<Handover>();
    {
      auto work = std::move(*call->elsewhere_);
      const auto executor = work.get_executor();
      asio::dispatch(executor, [call = std::move(call), work = std::move(work), handover]() mutable {
        handover->await();
        deliver(std::move(call));
      });
    }
    handover->finish();
  }

  static void deliver(Owner call) {
    // Without an executor, the signal may be emitted on any thread at this moment, so its slot is left alone.
    if constexpr (kHasExecutor) asio::get_associated_cancellation_slot(call->handler_).clear();
    if (call->error()) call->outcome_ = *call->error();
    if (call->reply_extras) set_extras(call->outcome_, std::move(call->reply_extras));
    // The handler goes now, since a slot may keep the call itself for longer.
    Handler handler(std::move(call->handler_));
    std::move(handler)(std::move(call->outcome_));
  }

  void destroy() override { delete this; }

  Handler handler_;
  OutcomeOf<Response> outcome_;
  // Keeps the handler's executor running, unless that is known to be the call's loop.
  std::optional<asio::executor_work_guard<Executor>> elsewhere_;
};

template <class Response>
struct StartCall {
  template <class Handler>
  void operator()(Handler&& handler, PreparedCall&& call) const {
    std::decay_t<Handler> owned(std::forward<Handler>(handler));
    AsyncCall<Response, std::decay_t<Handler>>::launch(std::move(call), std::move(owned));
  }
};

template <class Response, class Request, class Token>
auto call(const std::shared_ptr<Channel>& channel, Method method, const CallOptions& options,
          const Request& request, Token&& token) {
  return asio::async_initiate<Token, void(OutcomeOf<Response>)>(
      StartCall<Response>(), token, PreparedCall(channel, method, kShapeOf<Response>, options, request));
}

struct ReplyParser {
  bool (*parse)(const Encoded& reply, void* response);
  void* response;
};

// Waits for the call on this thread, which must not be an event loop's.
Status call_and_wait(PreparedCall&& call, ReplyParser parse);

template <class Response, class Request>
OutcomeOf<Response> call_blocking(const std::shared_ptr<Channel>& channel, Method method,
                                  const CallOptions& options, const Request& request) {
  OutcomeOf<Response> outcome;
  const auto parse = [](const Encoded& reply, void* into) {
    return decode_into(reply, *static_cast<OutcomeOf<Response>*>(into));
  };
  const Status done =
      call_and_wait(PreparedCall(channel, method, kShapeOf<Response>, options, request), {parse, &outcome});
  if (!done) outcome = done.error();
  static_cast<WithExtras&>(outcome) = done;
  return outcome;
}

}  // namespace roost::detail
