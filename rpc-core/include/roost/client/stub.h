#pragma once

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <concepts>
#include <thread>

#include "roost/client/client_call.h"

// Adapts the one call operation to each style of caller. Generated clients are thin wrappers over this.
namespace roost::detail {

// Anything but a message, so that `Get(options, request)` is never read as `Get(request, token)`.
template <class Token>
concept CallToken = !std::derived_from<std::remove_cvref_t<Token>, Message>;

using DefaultToken = asio::use_awaitable_t<>;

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
class AsyncCall final : public ClientCall {
 public:
  static void launch(PreparedCall prepared, Handler&& handler) {
    auto* call = new (Allocator().allocate(1)) AsyncCall(std::move(prepared), std::move(handler));
    call->start();
  }

 private:
  // An executor that is shutting down destroys what it was given instead of running it, so that must own the
  // call.
  struct Release {
    void operator()(AsyncCall* call) const { call->release(); }
  };
  using Owner = std::unique_ptr<AsyncCall, Release>;
  using Allocator = asio::recycling_allocator<AsyncCall>;
  using Executor = asio::associated_executor_t<Handler>;
  static constexpr bool kHasExecutor = !std::is_same_v<Executor, asio::system_executor>;

  AsyncCall(PreparedCall prepared, Handler&& handler)
      : ClientCall(std::move(prepared)), handler_(std::move(handler)) {
    if constexpr (kHasExecutor) {
      if (const Executor executor = asio::get_associated_executor(handler_); !is_own(executor)) {
        elsewhere_.emplace(executor);
      }
    }
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      hold();
      slot.assign([call = Owner(this)](asio::cancellation_type type) {
        // The handler may have run, so a cancellation that demands no side effects cannot be honoured.
        if (!!(type & (asio::cancellation_type::terminal | asio::cancellation_type::partial))) call->cancel();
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

  bool parse(std::string_view reply) override { return decode(reply, response_); }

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

  // The call's memory is recycled before the handler runs, for the call that it may start.
  static void deliver(Owner call) {
    Handler handler(std::move(call->handler_));
    // Without an executor, the signal may be emitted on any thread at this moment, so its slot is left alone.
    if constexpr (kHasExecutor) asio::get_associated_cancellation_slot(handler).clear();
    Result<Response> result =
        call->error() ? Result<Response>(*call->error()) : Result<Response>(std::move(call->response_));
    call.reset();
    std::move(handler)(std::move(result));
  }

  void destroy() override {
    this->~AsyncCall();
    Allocator().deallocate(this, 1);
  }

  Handler handler_;
  Response response_;
  // Keeps the handler's executor running, unless that is known to be the call's loop.
  std::optional<asio::executor_work_guard<Executor>> elsewhere_;
};

template <class Response>
struct StartCall {
  template <class Handler>
  void operator()(Handler&& handler, PreparedCall call) const {
    std::decay_t<Handler> owned(std::forward<Handler>(handler));
    AsyncCall<Response, std::decay_t<Handler>>::launch(std::move(call), std::move(owned));
  }
};

template <class Response, class Token>
auto call(const std::shared_ptr<Channel>& channel, Method method, const CallOptions& options,
          const Message& request, Token&& token) {
  return asio::async_initiate<Token, void(Result<Response>)>(StartCall<Response>(), token,
                                                             PreparedCall(channel, method, options, request));
}

// Waits for the call on this thread, which must not be an event loop's.
Status call_and_wait(PreparedCall call, Message& response);

template <class Response>
Result<Response> call_blocking(const std::shared_ptr<Channel>& channel, Method method,
                               const CallOptions& options, const Message& request) {
  Response response;
  if (Status done = call_and_wait(PreparedCall(channel, method, options, request), response); !done) {
    return done.error();
  }
  return response;
}

}  // namespace roost::detail
