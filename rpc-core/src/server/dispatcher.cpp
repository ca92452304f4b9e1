#include "server/dispatcher.h"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/post.hpp>

#include "base/exception_text.h"

namespace roost {
namespace {

constexpr std::size_t kMostParked = 256;
constexpr Duration kLargeRequestKept = std::chrono::seconds(1);

}  // namespace

// A coroutine that runs one handler after another. Resuming a parked one costs a fraction of spawning one.
struct Dispatcher::Runner : Listed {
  explicit Runner(Dispatcher& owner) : call(owner.loop_, owner.server_, owner.neighbours_) {}

  auto park() {
    // Nothing cancels a parked runner, and passing a cancellation on has a price.
    const auto keep = [this](auto handler) {
      parked.emplace(asio::bind_cancellation_slot(asio::cancellation_slot(), std::move(handler)));
    };
    return asio::async_initiate<const asio::deferred_t&, void()>(keep, asio::deferred);
  }

  void resume() {
    auto handler = std::move(*parked);
    parked.reset();
    std::move(handler)();
  }

  ServerCall call;
  TaskGroup::Task* task = nullptr;
  std::optional<asio::any_completion_handler<void()>> parked;
};

detail::InboundCall* Dispatcher::accept(detail::Responder& responder, const detail::CallRequest& request) {
  const Span span = loop_.span_under(request.caller);
  const auto refuse = [&](const Error& why) {
    const Error error = why.with_trace(span.trace);
    report_refusal(request.method, *responder.remote(), error);
    responder.respond(request.id, error, nullptr);
    return nullptr;
  };
  const bool oneway = request.shape == detail::Shape::oneway;
  if (refusing_ && !oneway && !request.may_start_in_drain) {
    return refuse(
        Error(Code::unavailable, "the server is shutting down", Execution::did_not_run, Cause::draining));
  }
  const ServiceTable::Route* route = server_.services.find(request.method, is_stream(request.shape));
  if (route == nullptr) return refuse(server_.services.no_such_method(request.method));
  if (!oneway && loop_.has_passed(request.arrival + request.timeout)) {
    return refuse(deadline_exceeded("the deadline passed before the handler began"));
  }

  if (!oneway && server_.memory.spent() && route->kind != ServiceTable::Route::Kind::probe) {
    return refuse(
        Admission::overloaded(fmt::format("it is at its limit of {} bytes held", server_.memory.most())));
  }
  auto fresh = parked_.empty() ? std::make_unique<Runner>(*this) : nullptr;
  Runner& runner = fresh ? *fresh : *parked_.back();
  if (const Status begun = runner.call.begin(responder, request, *route); !begun) {
    runner.call.trim();
    return refuse(begun.error());
  }

  runner.call.span() = span;
  if (fresh) {
    runner.task = &tasks_.spawn(run(std::move(fresh)));
  } else {
    parked_.pop_back();
    runner.resume();
  }
  if (!runner.call.running()) return nullptr;
  running_.push_back(runner);
  runner.call.watch(*runner.task);
  return &runner.call;
}

void Dispatcher::report_refusal(std::string_view method, const Remote& remote, const Error& error) {
  if (Meter* meters = server_.services.meters_for(method)) {
    meters[loop_.index()].begin();
    meters[loop_.index()].end(error.code());
  }
  if (error.cause() == Cause::overloaded || error.code() == Code::deadline_exceeded) {
    loop_.log()
        .traced(error.trace())
        .warn("turned away {} from {}: {}", method, remote.address(), error.message());
  }
  for (const auto& interceptor : server_.settings.interceptors) {
    try {
      interceptor->refused(method, remote, error);
    } catch (...) {
      loop_.log().error("an interceptor threw on a refusal: {}", exception_text(std::current_exception()));
    }
  }
}

asio::awaitable<void> Dispatcher::run(std::unique_ptr<Runner> runner) {
  ServerCall& call = runner->call;
  while (call.running()) {
    try {
      co_await call.run();
    } catch (...) {
      call.set_exception(std::current_exception());
    }
    if (EventLoop::current() != &loop_) {  // The handler has moved itself to another executor.
      co_await asio::this_coro::throw_if_cancelled(false);
      co_await asio::post(loop_.executor(), asio::deferred);
    }
    runner->unlink();
    call.end();
    if (finishing_ || parked_.size() >= kMostParked) {
      co_await asio::this_coro::throw_if_cancelled(false);
      co_await asio::post(loop_.executor(), asio::deferred);  // So that the runner outlives `accept`.
      break;
    }

    // The next handler must not inherit this one's cancellation, or its way of treating one.
    co_await asio::this_coro::reset_cancellation_state();
    co_await asio::this_coro::throw_if_cancelled(true);
    // One runner keeps a large request's memory for a while, which spares a steady flow of them the page
    // faults.
    if (!parked_.empty()) call.trim();
    if (call.holds_large_request() && !trim_timer_.pending()) {
      trim_timer_.start(loop_.timers(), loop_.now() + kLargeRequestKept);
    }
    parked_.push_back(runner.get());
    co_await runner->park();
  }
}

void Dispatcher::trim_parked() {
  for (Runner* runner : parked_) runner->call.trim();
}

void Dispatcher::cancel_all(const Error& reason) {
  for (Listed& runner : running_) static_cast<Runner&>(runner).call.cancel(reason);
}

void Dispatcher::finish(std::function<void()> done) {
  finishing_ = true;
  trim_timer_.cancel();
  for (Runner* runner : std::exchange(parked_, {})) runner->resume();
  tasks_.when_empty(std::move(done));
}

}  // namespace roost
