// Roost as a user would write it: generated stubs, a coroutine handler and default settings.
#include <sched.h>

#include "roost_callers.h"

namespace bench {
namespace {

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

// Tasks spawned by one thread share a loop, and so can share a tally.
void run_coroutines(roost::Runtime& runtime, const EchoClient& client, const Workload& workload,
                    Tally& tally) {
  const std::string& style = workload.style;
  const auto request = make_request<Blob>(workload.payload);
  const auto small = make_request<Blob>(workload.payload.substr(0, 32));
  const auto order = make_request<Order>({});
  const std::string path = style == "file" ? temporary_file(workload.payload) : "";
  Tally in_the_background = tally;
  const auto make_task = [&] {
    if (style == "oneway") return send_oneway(client, request, tally);
    if (style == "open") return call_on_schedule(client, request, tally);
    if (style == "stream") return read_stream(client, request, tally);
    if (style == "upload") return upload(client, request, tally);
    if (style == "ping-pong") return ping_pong(client, request, tally);
    if (style == "duplex") return write_while_reading(client, request, tally);
    if (style == "attachment" || style == "file") return attach_in_turn(client, request, tally, path);
    if (style == "beside") return attach_in_turn(client, request, in_the_background, path);
    return is_set("BENCH_NESTED") ? order_in_turn(client, order, tally)
                                  : call_in_turn(client, request, tally);
  };

  std::vector<awaitable<void>> tasks;
  std::generate_n(std::back_inserter(tasks), style == "open" ? 1 : workload.in_flight(), make_task);
  if (style == "beside") tasks.push_back(call_in_turn(client, small, tally));
  std::latch finished(std::ssize(tasks));
  for (awaitable<void>& task : tasks) runtime.spawn(count_down_after(std::move(task), finished));
  const auto handler_runs =
      style == "oneway" ? std::optional(count_handler_runs(client, tally)) : std::nullopt;
  finished.wait();
  if (handler_runs) tally.set_calls(*handler_runs);
  if (in_the_background.errors() != 0) throw std::runtime_error("a call with an attachment failed");
}

// Threads that this one starts inherit the core.
void pin_to_core(std::size_t rank) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  rank %= static_cast<std::size_t>(CPU_COUNT(&cores));
  for (std::size_t core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != rank) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

// Each connection has a core and a loop to itself, which is both its client and its server.
void run_loops(const Workload& workload, Tally& tally) {
  Workload loops = workload;
  loops.in_flight_each = 1;
  Workload each = workload;
  each.connections = 1;
  run_blocking_callers(loops, tally, [&each](std::size_t loop, Tally& own) {
    pin_to_core(loop);
    roost::Settings settings = settings_from_environment();
    settings.threads = 1;
    roost::Runtime runtime(settings);
    Echoer echoer;
    roost::Server server(runtime);
    server.add(echoer);
    if (const roost::Status started = server.start(); !started) throw roost::Exception(started.error());
    run_coroutines(runtime, runtime.client<EchoClient>(server.address().to_string()), each, own);
  });
}

void drive(const Workload& workload, Tally& tally) {
  const std::string& style = workload.style;
  if (style == "loops") return run_loops(workload, tally);
  roost::Settings settings = settings_from_environment();
  settings.client.connections_per_provider = workload.connections;
  roost::Runtime runtime(settings);
  const auto client = settings.registry.empty()
                          ? runtime.client<EchoClient>(fmt::format("127.0.0.1:{}", workload.port))
                          : runtime.client<EchoClient>();
  const auto request = make_request<Blob>(workload.payload);

  if (style == "callback") return chain_callbacks(workload, client, request, tally);
  if (style == "future") return wait_on_futures(workload, client, request, tally);
  if (style == "idle") {
    return call_once_and_idle(workload, [&](std::size_t /*connection*/) {
      return echoes(client.blocking().Say(request), request);
    });
  }
  if (style == "sync") {
    return run_blocking_callers(workload, tally, [&](std::size_t /*connection*/, Tally& own) {
      const auto blocking = client.blocking();
      Clock::time_point began = Clock::now();
      for (bool going = true; going;) going = own.record(began, echoes(blocking.Say(request), request));
    });
  }
  run_coroutines(runtime, client, workload, tally);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_contestant(argc, argv,
                               {"async", "sync", "callback", "future", "oneway", "attachment", "file",
                                "beside", "stream", "upload", "ping-pong", "duplex", "open", "idle", "loops"},
                               bench::serve_roost, bench::drive);
}
