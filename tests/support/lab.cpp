#include "support/lab.h"

#include <pthread.h>

#include <array>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include "support/eventually.h"

namespace roost::test {

using lab::Note;

Note note(std::string text, std::int64_t number) {
  Note made;
  made.set_text(std::move(text));
  made.set_number(number);
  return made;
}

std::string this_thread_name() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

Note LabBench::enter(const Context& context, const Note& request) {
  Note reply = note(request.text());
  reply.set_served_by(context.server_address().to_string());
  reply.set_caller(fmt::format("{}{}", context.remote()->encrypted() ? "tls:" : "",
                               fmt::join(context.remote()->identity(), ",")));
  reply.set_thread(this_thread_name());
  reply.set_remaining_ms((context.deadline() - Clock::now()) / 1ms);
  ++entered;
  return reply;
}

Note LabBench::block(const Context& context, const Note& request) {
  Note reply = enter(context, request);
  for (bool noticed = false; !released; std::this_thread::sleep_for(1ms)) {
    if (context.cancelled() && !std::exchange(noticed, true)) ++cancelled;
  }
  return reply;
}

Reply<Note> LabBench::Echo(Context& context, const Note& request) { co_return enter(context, request); }

Reply<Note> LabBench::Sleep(Context& context, const Note& request) {
  Note reply = enter(context, request);
  asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::milliseconds(request.number()));
  boost::system::error_code error;
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, error));
  if (error && context.cancelled()) ++cancelled;
  reply.set_text(request.text());  // The request must have survived the suspension.
  co_return reply;
}

Result<Note> LabBench::Block(WorkerContext& context, const Note& request) { return block(context, request); }

Reply<Note> LabBench::BlockLoop(Context& context, const Note& request) { co_return block(context, request); }

Reply<Note> LabBench::Fail(Context& context, const Note& request) {
  enter(context, request);
  co_return Error(static_cast<Code>(request.number()), request.text(), Execution::did_not_run,
                  Cause::transport);
}

Reply<Note> LabBench::Throw(Context& /*context*/, const Note& request) {
  if (request.number() == 0) throw std::runtime_error(request.text());
  co_return Note();
}

Result<Note> LabBench::ThrowOnWorker(WorkerContext& /*context*/, const Note& request) {
  throw std::runtime_error(request.text());
}

Reply<Note> LabBench::Hop(Context& context, const Note& request) {
  co_await asio::post(asio::bind_executor(elsewhere, asio::use_awaitable));
  co_return enter(context, request);
}

Result<Note> LabBench::Work(WorkerContext& /*context*/, const Note& request) {
  if (on_work) on_work();
  std::this_thread::sleep_for(std::chrono::milliseconds(request.number()));
  return {};
}

Reply<Note> LabBench::Inflate(Context& /*context*/, const Note& request) {
  ++entered;
  co_return note(std::string(static_cast<std::size_t>(request.number()), 'x'));
}

Reply<Note> LabBench::Forward(Context& context, const Note& request) {
  enter(context, request);
  Result<Note> reply = co_await runtime_.client<lab::LabClient>(request.text()).Sleep(context, request);
  if (!reply) runtime_.log().info("{}", reply.error());
  co_return reply;
}

Reply<Note> LabBench::Mirror(Context& context, const Note& request) {
  for (const auto& [key, value] : context.metadata().entries()) {
    (key == "early" ? context.early_metadata() : context.reply_metadata()).add(key, value);
  }
  if (request.text().size() > 1000) context.gzip_reply(context.gzipped());
  if (request.text() == "spoil") context.reply_metadata().add("bad key", "");
  context.reply_attachment() = context.attachment();
  if (request.text() == "attach") context.reply_attachment() = Attachment("attached");
  const Error failure(static_cast<Code>(request.number()), "as asked");
  if (request.number() != 0) co_return request.text() == "detail" ? failure.with_detail(request) : failure;
  co_return enter(context, request);
}

Reply<Note> LabBench::CallBack(Context& context, const Note& request) {
  co_return co_await runtime_.client<lab::LabClient>(context.remote()).Sleep(context, request);
}

Result<Note> LabBench::ForwardBlocking(WorkerContext& context, const Note& request) {
  return runtime_.client<lab::LabClient>(request.text()).blocking().Sleep(context, request);
}

Settings patient_settings() {
  Settings settings;
  settings.threads = 2;
  settings.client.call_timeout = kPatience;
  settings.connection.connect_timeout = kPatience;
  settings.zookeeper.wait = kPatience;
  settings.client.routing = {.balancer = Routing::Balancer::round_robin, .warm_up = 0s};
  settings.client.avoidance.after_faults = 0;
  return settings;
}

namespace {

Settings logging_to(const CapturedLog& log, Settings settings) {
  settings.log.logger = log.logger();
  return settings;
}

}  // namespace

Node::Node(Settings settings, std::shared_ptr<Registry> registry)
    : runtime(logging_to(log, std::move(settings)), std::move(registry)) {}

ServerSettings on_port(const Runtime& runtime, const Socket& port) {
  ServerSettings settings = runtime.settings().server;
  if (settings.listen == ServerSettings().listen) settings.listen = port.address();
  return settings;
}

LabServer::LabServer(Settings settings, std::shared_ptr<Registry> registry)
    : Node(std::move(settings), std::move(registry)) {
  server.add(bench);
  if (const Status started = server.start(); !started) throw Exception(started.error());
}

const Result<Note>& Pending::get() const {
  if (future_.wait_for(2 * kPatience) != std::future_status::ready) {
    throw std::runtime_error("the call never completed");
  }
  return future_.get();
}

void run_on(Runtime& runtime, std::function<asio::awaitable<void>()> coroutine) {
  asio::co_spawn(runtime.executor(), std::move(coroutine), asio::use_future).get();
}

std::map<std::string, int> spread(const lab::LabClient& client, int count) {
  std::map<std::string, int> answers;
  for (int call = 0; call < count; ++call) {
    const auto reply = client.blocking().Echo(note("spread"));
    ++answers[reply ? reply->served_by() : reply.error().to_string()];
  }
  return answers;
}

}  // namespace roost::test
