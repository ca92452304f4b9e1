// Roost as a user would write it: generated stubs, a coroutine handler and default settings.
#include <latch>

#include "echo.roost.h"
#include "harness.h"
#include "roost/roost.h"

namespace bench {
namespace {

class Echoer final : public EchoService {
  roost::Reply<Blob> Say(roost::Context& /*context*/, const Blob& request) override {
    Blob reply;
    reply.set_data(request.data());
    co_return reply;
  }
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

roost::asio::awaitable<void> call_in_turn(EchoClient client, const Blob& request, Tally& tally,
                                          std::latch& finished) {
  for (Clock::time_point began = Clock::now();;) {
    const auto reply = co_await client.Say(request);
    if (!tally.record(began, echoes(reply, request))) break;
  }
  finished.count_down();
}

void drive(const Workload& workload, Tally& tally) {
  roost::Settings settings = settings_from_environment();
  settings.client.connections_per_provider = workload.connections;
  roost::Runtime runtime(settings);
  const auto client = runtime.client<EchoClient>(fmt::format("127.0.0.1:{}", workload.port));
  Blob request;
  request.set_data(workload.payload);

  if (workload.blocking) {
    return run_blocking_callers(workload, tally, [&](std::size_t /*connection*/, Tally& own) {
      const auto blocking = client.blocking();
      for (Clock::time_point began = Clock::now();
           own.record(began, echoes(blocking.Say(request), request));) {
        continue;
      }
    });
  }
  // Tasks spawned by one thread share a loop, and so can share the tally.
  const std::size_t in_flight = workload.connections * workload.in_flight_each;
  std::latch finished(static_cast<std::ptrdiff_t>(in_flight));
  for (std::size_t call = 0; call < in_flight; ++call) {
    runtime.spawn(call_in_turn(client, request, tally, finished));
  }
  finished.wait();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_contestant(argc, argv, bench::serve, bench::drive); }
