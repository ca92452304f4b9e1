#include "server/server_call.h"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/exception_text.h"
#include "call/error_details.h"

namespace roost {
namespace {

using detail::Shape;
using detail::StreamCore;
using RouteKind = ServiceTable::Route::Kind;

// The others are a service's own answers, which say nothing against the server.
bool is_trouble(Code code) {
  return code == Code::unknown || code == Code::deadline_exceeded || code == Code::resource_exhausted ||
         code == Code::internal || code == Code::unavailable || code == Code::data_loss;
}

}  // namespace

Error detail::not_overridden(WorkerContext& context) {
  static_cast<Invocation&>(context).set_unimplemented();
  return unimplemented({});
}

Status ServerCall::begin(detail::Responder& responder, const detail::CallRequest& request,
                         const ServiceTable::Route& route) {
  oneway_ = request.shape == Shape::oneway;
  if (!oneway_) {
    if (Status admitted = admission_.enter(route); !admitted) return admitted;
  }
  // A small call may last long, and is counted only at its own size.
  if (holds_large_request() && request.message.size() < largest_request_ / 2) [[unlikely]] {
    trim();
  }
  if (std::exchange(route_, &route) != &route) [[unlikely]] {
    const detail::Message* prototype = route.handler->request_prototype;
    request_.reset(prototype != nullptr ? prototype->New() : nullptr);
  }
  if (is_stream(request.shape)) [[unlikely]] {
    stream_ = std::make_shared<StreamCore>(loop_, StreamCore::End::handler, message_limit());
    stream_->set_on_held([this](std::size_t bytes) { return count_messages(bytes); });
    stream_->open(*responder.outlet(), request.id);
  } else if (Status parsed = parse(request.message); !parsed) {
    admission_.leave();
    return parsed;
  }
  const bool untyped = route.takes_any_method();
  if (untyped) untyped_method_ = Method(untyped_path_ = request.method);
  reset(untyped ? untyped_method_ : route.handler->method, request.arrival, request.arrival + request.timeout,
        responder.remote());
  weight_ = request.payload_size();
  if (request.extras) {
    set_extras(*this, request.extras);
    for (const Metadata::Entry& entry : metadata().entries()) weight_ += detail::weight_of(entry);
  }
  responder_ = &responder;
  id_ = request.id;
  timeout_ = request.timeout;
  running_ = true;
  failure_logged_.store(false, std::memory_order_relaxed);
  if (route.meters != nullptr) route.meters[loop_.index()].begin();
  return {};
}

bool ServerCall::count_messages(std::size_t bytes) {
  const bool fits = bytes < messages_.bytes() || !server_.memory.spent();
  messages_.set(bytes);
  return fits;
}

Status ServerCall::parse(const detail::Encoded& message) {
  largest_request_ = std::max(largest_request_, message.size());
  if (request_ ? detail::decode(message, *request_) : detail::decode(message, raw_request_)) return {};
  return invalid_argument(fmt::format("the request is not a valid {}", request_->GetTypeName()));
}

bool ServerCall::intercepted() const {
  return !server_.settings.interceptors.empty() && route_->kind != RouteKind::probe;
}

asio::awaitable<void> ServerCall::run() {
  const bool plain = !oneway_ && !intercepted() && route_->handler->shape != Shape::reply_stream;
  return plain ? run_handler() : run_in_stages();
}

asio::awaitable<void> ServerCall::run_in_stages() {
  const Status prepared = co_await prepare();
  if (!prepared) {
    outcome_ =
        Error(prepared.error().code(), prepared.error().message()).with_details(prepared.error().details());
    co_return;
  }
  if (!oneway_) co_return co_await run_handler();

  // A oneway call is never refused. It waits its turn, and its time starts when that comes.
  WaitingLine& line = neighbours_.lines[route_];
  for (bool needs_worker = false;; needs_worker = true) {
    if (!line.empty() || !try_admit(needs_worker)) {
      std::function<bool()> try_pass = [this, needs_worker] { return try_admit(needs_worker); };
      co_await line.join(loop_, std::move(try_pass));
    }
    if (task_ != nullptr) admission_.count_as_waiting();
    move_deadline(loop_.now() + timeout_);
    co_await run_handler();
    if (*outcome_ || outcome_->error().cause() != Cause::overloaded) break;
    outcome_.reset();
    admission_.leave();
  }
}

bool ServerCall::try_admit(bool needs_worker) {
  return (!needs_worker || route_->workers->has_room()) && admission_.enter(*route_);
}

asio::awaitable<Status> ServerCall::prepare() {
  while (intercepted() && interceptors_entered_ < server_.settings.interceptors.size()) {
    Status passed = co_await server_.settings.interceptors[interceptors_entered_++]->before(*this);
    if (!passed) co_return passed;
  }
  if (route_->handler->shape != Shape::reply_stream) co_return Status();
  // It reads to the end, since whatever came after the request would be held for as long as the call lasts.
  std::optional<Status> parsed;
  detail::StoredMessage message;
  for (detail::Step step{}; (step = stream_->try_read(message)) != detail::Step::over;) {
    if (step == detail::Step::wait) {
      co_await stream_->wait(detail::Want::message);
    } else if (parsed) {
      co_return detail::second_request();
    } else {
      parsed = parse(message.view());
      weight_ += std::exchange(message, {}).view().size();
      hold_request();
    }
  }
  co_return parsed.value_or(invalid_argument("the stream ended before its request"));
}

asio::awaitable<void> ServerCall::run_handler() {
  if (server_.settings.executor != nullptr && route_->kind <= RouteKind::gateway) return run_on_executor();
  auto coroutine = route_->handler->on_loop(*route_->service, *this);
  return coroutine.valid() ? std::move(coroutine) : run_on_worker();
}

// Only calling the coroutine form tells whether there is one, and that may run the application's code.
asio::awaitable<void> ServerCall::run_on_executor() {
  auto hand_over = [this](Resume resume) { visit_executor(std::move(resume)); };
  co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(hand_over, asio::use_awaitable);
  if (!outcome_) co_await run_on_worker();
}

// A call that is cancelled before the executor has come to it is taken back, so that an executor which has
// stopped cannot hold the server up.
void ServerCall::visit_executor(Resume resume) {
  struct Visit {
    std::atomic<bool> taken = false;
    asio::cancellation_signal signal;  // For the executor alone.
  };
  const auto visit = std::make_shared<Visit>();
  const auto leave = [this] { loop_.post([this] { carry_on(); }); };
  asio::get_associated_cancellation_slot(resume).assign([this, visit, leave](asio::cancellation_type type) {
    if (!visit->taken.exchange(true)) return leave();
    asio::post(server_.settings.executor, [visit, type] { visit->signal.emit(type); });
  });
  resume_.emplace(std::move(resume));
  asio::post(server_.settings.executor, [this, visit, leave] {
    if (visit->taken.exchange(true)) return;
    auto on_end = [this, visit, leave](const std::exception_ptr& exception) {
      if (exception) set_exception(exception);
      leave();
    };
    asio::co_spawn(server_.settings.executor, run_coroutine_if_any(),
                   asio::bind_cancellation_slot(visit->signal.slot(), std::move(on_end)));
  });
}

asio::awaitable<void> ServerCall::run_coroutine_if_any() {
  auto coroutine = route_->handler->on_loop(*route_->service, *this);
  if (coroutine.valid()) co_await std::move(coroutine);
}

// This wait ignores cancellation, since the worker uses the call until the handler returns.
asio::awaitable<void> ServerCall::run_on_worker() {
  auto hand_over = [this](Resume resume) {
    resume_.emplace(std::move(resume));
    const auto job = [this] {
      work();
      come_back();
    };
    WorkerPool& workers = *route_->workers;
    loop_.count_working(1);
    if (workers.queue({job, oneway_ ? TimePoint::max() : deadline(), arrival()})) {
      return wake_after_batch(workers);
    }
    outcome_ = Admission::overloaded(fmt::format("its {} workers are busy and {} calls are queued",
                                                 workers.threads(), workers.queue_size()));
    come_back();
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(hand_over, asio::use_awaitable);
}

// Waking a worker for each call could have it take the core from this loop each time.
void ServerCall::wake_after_batch(WorkerPool& workers) {
  std::vector<WorkerPool*>& unwoken = neighbours_.unwoken;
  if (std::count(unwoken.begin(), unwoken.end(), &workers) != 0) return;
  unwoken.push_back(&workers);
  loop_.defer([&unwoken, &workers] {
    std::erase(unwoken, &workers);
    workers.wake();
  });
}

void ServerCall::come_back() {
  EventLoop& loop = loop_;  // The call may be gone before the post returns.
  asio::post(loop.context(), [this] { carry_on(); });
  loop.count_working(-1);
}

void ServerCall::carry_on() {
  Resume resume = std::move(*resume_);
  resume_.reset();
  std::move(resume)();
}

void ServerCall::work() {
  if (oneway_) {
    move_deadline(loop_.now() + timeout_);
    route_->workers->move_deadline_of_this_thread(deadline());
  }
  if (cancelled() || (!oneway_ && deadline() <= loop_.now())) {
    outcome_ = deadline_exceeded("the deadline passed in the server's queue");
    return;
  }
  try {
    route_->handler->on_worker(*route_->service, *this);
  } catch (...) {
    set_exception(std::current_exception());
  }
}

void ServerCall::set_reply(Result<Buffer>&& reply) {
  if (reply) {
    outcome_.emplace(std::move(reply));
  } else {
    // A reply that cannot be sent is the server's fault, not a bad argument of the caller's.
    const Error& error = reply.error();
    record_error(
        Error(error.code() == Code::invalid_argument ? Code::internal : error.code(), error.message()));
  }
}

void ServerCall::set_error(const Error& error) {
  if (route_->kind != RouteKind::gateway) return record_error(error);
  if (!outcome_) {
    outcome_ = Error(error.code(), error.message(), error.execution()).with_details(error.details());
  }
}

// A nested call's error says that its own handler did not run. This one did, so only code and text carry
// over.
void ServerCall::record_error(const Error& error) {
  if (outcome_) return;
  outcome_ =
      Error(error.code(), error.method().empty() ? error.message() : error.method() + ": " + error.message(),
            Execution::ran)
          .with_details(error.details());
}

void ServerCall::set_unimplemented() {
  outcome_ = unimplemented(fmt::format("this server does not implement {}", method().path()));
}

// The text stays in the log, since an exception may say more than callers should know.
void ServerCall::set_exception(const std::exception_ptr& exception) {
  if (!cancelled() && (!stream_ || stream_->outcome())) {
    loop_.log()
        .traced(span().trace)
        .error("the handler of {} threw: {}", method().path(), exception_text(exception));
    failure_logged_ = true;
  }
  record_error(internal("the handler threw an exception, which is in the server's log"));
}

void ServerCall::end() {
  running_ = false;
  const bool waited = std::exchange(task_, nullptr) != nullptr;
  deadline_timer_.cancel();
  admission_.leave();
  held_.set(0);
  if (stream_) end_stream();
  if (interceptors_entered_ != 0) run_after_interceptors();
  count_ending(waited);

  if (!*outcome_ && !outcome_->error().details().empty()) {
    outcome_ = detail::pack_details(outcome_->error(), reply_metadata());
  }
  if (!*outcome_) outcome_ = outcome_->error().with_trace(span().trace);
  const std::unique_ptr<detail::Extras> extras = take_reply_extras();
  const Status sendable = extras ? detail::check_sendable(*extras, message_limit()) : Status();
  if (sendable) {
    answer(*outcome_, extras.get());
  } else {
    const Code code =
        sendable.error().code() == Code::invalid_argument ? Code::internal : sendable.error().code();
    answer(Error(code, "in the reply: " + sendable.error().message(), Execution::ran), nullptr);
  }
  outcome_.reset();
  cancelled_for_.reset();
  set_extras(*this, {});
}

void ServerCall::count_ending(bool waited) {
  const Error* error = *outcome_ ? nullptr : &outcome_->error();
  if (cancelled_for_) error = &*cancelled_for_;
  if (error != nullptr && is_trouble(error->code())) log_failure(*error);
  if (route_->meters == nullptr) return;
  Meter& meter = route_->meters[loop_.index()];
  meter.end(error != nullptr ? error->code() : Code::ok);
  if (!is_stream(route_->handler->shape)) meter.sample(arrival(), waited, [this] { return loop_.now(); });
}

// A oneway call's connection logs its failures, of whatever kind.
void ServerCall::log_failure(const Error& error) {
  if (failure_logged_.exchange(true) || oneway_ || route_->kind > RouteKind::gateway) return;
  loop_.log()
      .traced(span().trace)
      .warn("{} from {} failed after {}: {}: {}", method().path(), remote()->address(),
            format_duration(loop_.now() - arrival()), to_string(error.code()), error.message());
}

// A single reply travels as the stream's one message. A stream that broke fails, whatever its handler says.
void ServerCall::end_stream() {
  if (*outcome_ && route_->handler->shape == Shape::request_stream) {
    Result<Buffer> reply = *std::exchange(outcome_, Buffer());
    stream_->set_gzip(reply_gzip());
    stream_->try_write(reply);
  }
  if (const Status carried = stream_->outcome(); !carried) outcome_ = carried.error();
  stream_->flush();
  std::exchange(stream_, nullptr)->finish({});
  messages_.set(0);
}

void ServerCall::run_after_interceptors() {
  Status outcome = *outcome_ ? Status() : outcome_->error();
  if (cancelled_for_) outcome = *cancelled_for_;
  while (interceptors_entered_ > 0) {
    try {
      server_.settings.interceptors[--interceptors_entered_]->after(*this, outcome);
    } catch (...) {
      loop_.log().error("an interceptor threw after {}: {}", method().path(),
                        exception_text(std::current_exception()));
    }
  }
}

void ServerCall::watch(TaskGroup::Task& task) {
  task_ = &task;
  admission_.count_as_waiting();
  if (oneway_) return held_.set(detail::oneway_cost(weight_));
  hold_request();
  deadline_timer_.start(loop_.timers(), deadline());
}

void ServerCall::hold_request() {
  if (weight_ > kLargestKeptRequest) held_.set(weight_);
}

void ServerCall::trim() {
  if (!holds_large_request()) return;
  largest_request_ = 0;
  request_.reset();
  std::string().swap(raw_request_);
  route_ = nullptr;
}

void ServerCall::answer(const Result<Buffer>& outcome, const detail::Extras* extras) {
  if (detail::Responder* responder = std::exchange(responder_, nullptr)) {
    responder->respond(id_, outcome, extras);
  }
}

void ServerCall::on_deadline() {
  cancel(Error(Code::deadline_exceeded, "the deadline passed before the handler replied",
               Execution::may_have_run));
}

void ServerCall::abandon() {
  responder_ = nullptr;
  if (!oneway_) {
    cancel(Error(Code::cancelled, "the caller cancelled the call, or went away", Execution::may_have_run));
  }
}

void ServerCall::cancel(const Error& reason) {
  if (!cancelled_for_) cancelled_for_ = reason;
  deadline_timer_.cancel();
  mark_cancelled();
  // Now, since the handler may never end. Streams are cancelled as a matter of course.
  if (!stream_) log_failure(reason);
  if (stream_) stream_->finish(reason);
  answer(reason.with_trace(span().trace), nullptr);
  if (task_ != nullptr) task_->cancel();
}

}  // namespace roost
