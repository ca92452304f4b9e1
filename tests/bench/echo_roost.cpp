// Roost as a user would write it: generated stubs, a coroutine handler and default settings.
#include <latch>

#include "echo.roost.h"
#include "harness.h"
#include "roost/roost.h"

namespace bench {
namespace {

using roost::asio::awaitable;

class Echoer final : public EchoService {
  roost::Reply<Blob> Say(roost::Context& context, const Blob& request) override {
    Blob reply;
    reply.set_data(request.data());
    if (!context.attachment().empty()) context.reply_attachment() = context.attachment();
    co_return reply;
  }

  awaitable<roost::Status> Repeat(roost::Context& /*context*/, const Blob& request,
                                  roost::Writer<Blob> replies) override {
    for (;;) {
      roost::Status sent = co_await replies.write(request);
      if (!sent) co_return sent;
    }
  }

  roost::Reply<Blob> Drop(roost::Context& /*context*/, const Blob& /*request*/) override {
    dropped_.fetch_add(1, std::memory_order_relaxed);
    co_return Blob();
  }

  roost::Reply<Total> CountDropped(roost::Context& /*context*/, const Blob& /*request*/) override {
    Total total;
    total.set_calls(dropped_);
    co_return total;
  }

  std::atomic<std::uint64_t> dropped_ = 0;
};

// The environment can change settings, as for any Roost program.
roost::Settings settings_from_environment() {
  roost::Settings settings;
  const char* const program = "echo-roost";
  if (roost::parse_command_line(1, &program, program, settings)) throw std::runtime_error("bad settings");
  return settings;
}

int serve(std::uint16_t port) {
  roost::Settings settings = settings_from_environment();
  settings.server.listen = fmt::format("127.0.0.1:{}", port);
  roost::Runtime runtime(settings);
  Echoer echoer;
  roost::Server server(runtime);
  server.add(echoer);
  return server.run() ? 0 : 1;
}

bool echoes(const roost::Result<Blob>& reply, const Blob& request) {
  return reply && reply->data() == request.data();
}

awaitable<void> call_in_turn(EchoClient client, const Blob& request, Tally& tally) {
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await client.Say(request);
    if (!tally.record(began, echoes(reply, request))) break;
  }
}

awaitable<void> send_oneway(EchoClient client, const Blob& request, Tally& tally) {
  const auto oneway = client.oneway();
  for (Clock::time_point began = Clock::now();;) {
    const roost::Status written = co_await oneway.Drop(request);
    if (!tally.record(began, written.ok())) break;
  }
}

awaitable<void> read_stream(EchoClient client, const Blob& request, Tally& tally) {
  const auto stream = client.Repeat(request);
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await stream.read();
    if (!tally.record(began, reply && reply->data() == request.data())) break;
  }
}

bool holds(const roost::Attachment& attachment, std::string_view bytes) {
  for (const auto& part : attachment.parts()) {
    if (!bytes.starts_with(part.bytes())) return false;
    bytes.remove_prefix(part.size);
  }
  return bytes.empty();
}

awaitable<void> attach_in_turn(EchoClient client, const Blob& request, Tally& tally) {
  const auto options = roost::CallOptions().attachment(roost::Attachment(request.data()));
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await client.Say(options, Blob());
    if (!tally.record(began, holds(reply.attachment(), request.data()))) break;
  }
}

awaitable<void> count_down_after(awaitable<void> task, std::latch& finished) {
  co_await std::move(task);
  finished.count_down();
}

// The rate of oneway calls is that of their handler.
std::uint64_t count_handler_runs(const EchoClient& client, const Tally& tally) {
  std::this_thread::sleep_until(tally.from());
  const std::uint64_t before = client.blocking().CountDropped({})->calls();
  std::this_thread::sleep_until(tally.until());
  return client.blocking().CountDropped({})->calls() - before;
}

void drive(const Workload& workload, Tally& tally) {
  roost::Settings settings = settings_from_environment();
  settings.client.connections_per_provider = workload.connections;
  roost::Runtime runtime(settings);
  const auto client = runtime.client<EchoClient>(fmt::format("127.0.0.1:{}", workload.port));
  Blob request;
  request.set_data(workload.payload);

  if (workload.style == "sync") {
    return run_blocking_callers(workload, tally, [&](std::size_t /*connection*/, Tally& own) {
      const auto blocking = client.blocking();
      Clock::time_point began = Clock::now();
      for (bool going = true; going;) going = own.record(began, echoes(blocking.Say(request), request));
    });
  }
  // Tasks spawned by one thread share a loop, and so can share a tally.
  const std::size_t in_flight = workload.connections * workload.in_flight_each;
  std::latch finished(static_cast<std::ptrdiff_t>(in_flight) + (workload.style == "beside" ? 1 : 0));
  const auto spawn = [&](awaitable<void> task) {
    runtime.spawn(count_down_after(std::move(task), finished));
  };
  Tally in_the_background = tally;
  Blob small;
  small.set_data(workload.payload.substr(0, 32));
  for (std::size_t call = 0; call < in_flight; ++call) {
    if (workload.style == "async") spawn(call_in_turn(client, request, tally));
    if (workload.style == "oneway") spawn(send_oneway(client, request, tally));
    if (workload.style == "stream") spawn(read_stream(client, request, tally));
    if (workload.style == "attachment") spawn(attach_in_turn(client, request, tally));
    if (workload.style == "beside") spawn(attach_in_turn(client, request, in_the_background));
  }
  if (workload.style == "beside") spawn(call_in_turn(client, small, tally));
  const auto handler_runs =
      workload.style == "oneway" ? std::optional(count_handler_runs(client, tally)) : std::nullopt;
  finished.wait();
  if (handler_runs) tally.set_calls(*handler_runs);
  if (in_the_background.errors() != 0) throw std::runtime_error("a call with an attachment failed");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_contestant(argc, argv, {"async", "sync", "oneway", "stream", "attachment", "beside"},
                               bench::serve, bench::drive);
}
