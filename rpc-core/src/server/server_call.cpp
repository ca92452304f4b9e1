#include "server/server_call.h"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/exception_text.h"

namespace roost {
namespace {

constexpr std::size_t kLargestKeptRequest = std::size_t{16} << 10;

}  // namespace

Error detail::not_overridden(WorkerContext& context) {
  static_cast<Invocation&>(context).set_unimplemented();
  return unimplemented({});
}

bool ServerCall::begin(detail::Responder& responder, const detail::CallRequest& request,
                       const ServiceTable::Route& route) {
  if (route_ != &route) {
    request_.reset(route.handler->request_prototype->New());
    route_ = &route;
    largest_request_ = 0;
  }
  largest_request_ = std::max(largest_request_, request.message.size());
  if (!detail::decode(request.message, *request_)) return false;
  reset(route.handler->method, request.deadline, responder.remote());
  responder_ = &responder;
  id_ = request.id;
  running_ = true;
  return true;
}

asio::awaitable<void> ServerCall::run_handler() {
  auto coroutine = route_->handler->on_loop(*route_->service, *this);
  return coroutine.valid() ? std::move(coroutine) : run_on_worker();
}

// This wait ignores cancellation, since the worker uses the call until the handler returns.
asio::awaitable<void> ServerCall::run_on_worker() {
  auto hand_over = [this](auto resume) {
    auto shared = std::make_shared<decltype(resume)>(std::move(resume));
    const auto come_back = [&context = loop_.context(), shared] { asio::post(context, std::move(*shared)); };
    const auto job = [this, come_back] {
      work();
      come_back();
    };
    if (server_.workers.submit(job, deadline())) return;
    outcome_ = Error(Code::resource_exhausted,
                     fmt::format("the server is overloaded: its {} workers are busy and {} calls are queued",
                                 server_.workers.threads(), server_.workers.queue_size()),
                     Execution::did_not_run, Cause::overloaded);
    come_back();
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(hand_over, asio::use_awaitable);
}

void ServerCall::work() {
  if (cancelled() || deadline() <= loop_.now()) {
    outcome_ = deadline_exceeded("the deadline passed in the server's queue");
    return;
  }
  try {
    route_->handler->on_worker(*route_->service, *this);
  } catch (...) {
    set_exception(std::current_exception());
  }
}

void ServerCall::set_reply(const detail::Message& reply) {
  Result<Buffer> bytes = detail::encode(reply, server_.connection.max_message_size);
  if (bytes) {
    outcome_.emplace(std::move(bytes));
  } else {
    // A reply that cannot be sent is the server's fault, not a bad argument of the caller's.
    const Error& error = bytes.error();
    set_error(Error(error.code() == Code::invalid_argument ? Code::internal : error.code(), error.message()));
  }
}

// A nested call's error says that its own handler did not run. This one did, so only code and text carry
// over.
void ServerCall::set_error(const Error& error) {
  if (outcome_) return;
  outcome_ =
      Error(error.code(), error.method().empty() ? error.message() : error.method() + ": " + error.message(),
            Execution::ran);
}

void ServerCall::set_unimplemented() {
  outcome_ = unimplemented(fmt::format("this server does not implement {}", method().path()));
}

// The text stays in the log, since an exception may say more than callers should know.
void ServerCall::set_exception(const std::exception_ptr& exception) {
  if (!cancelled()) {
    loop_.log().error("the handler of {} threw: {}", method().path(), exception_text(exception));
  }
  set_error(internal("the handler threw an exception, which is in the server's log"));
}

void ServerCall::end() {
  running_ = false;
  task_ = nullptr;
  deadline_timer_.cancel();
  answer(*outcome_);
  outcome_.reset();
}

void ServerCall::watch(TaskGroup::Task& task) {
  task_ = &task;
  deadline_timer_.start(loop_.timers(), deadline());
}

void ServerCall::trim() {
  if (largest_request_ <= kLargestKeptRequest) return;
  request_.reset();
  route_ = nullptr;
}

void ServerCall::answer(const Result<Buffer>& outcome) {
  if (detail::Responder* responder = std::exchange(responder_, nullptr)) responder->respond(id_, outcome);
}

void ServerCall::on_deadline() {
  answer(Error(Code::deadline_exceeded, "the deadline passed before the handler replied",
               Execution::may_have_run));
  abandon();
}

void ServerCall::abandon() {
  responder_ = nullptr;
  deadline_timer_.cancel();
  mark_cancelled();
  if (task_ != nullptr) task_->cancel();
}

}  // namespace roost
