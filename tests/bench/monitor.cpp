// One monitor with default settings follows 10,000 simulated servers, each with a node and a connection.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "directory/identity.h"
#include "directory/records.h"
#include "roost/roost.h"
#include "roost/v1/monitor.roost.h"
#include "support/eventually.h"
#include "support/zookeeper.h"

namespace roost::test {
namespace {

constexpr std::size_t kServers = 10'000;
constexpr Duration kPeriod = 2s;
constexpr int kWarmUpRounds = 2;
constexpr int kRounds = 20;

struct Simulated {
  Socket connection;
  std::string beat;
};

Simulated register_server(const Observer& tree, const Endpoint& address, std::size_t number) {
  v1::BeatRequest beat;
  beat.set_secret(new_secret());
  v1::Traffic& traffic = *beat.add_traffic();
  traffic.set_interface(fmt::format("shop.Service{}", number % 50));
  traffic.set_calls_per_second(1000);
  traffic.set_p99_ms(3);
  Provider provider;
  provider.implementation = "shop::Orders";
  provider.protocols = {"roost", "grpc", "http"};
  provider.instance = instance_of(beat.secret());
  provider.zone = "west-1a";
  provider.tags = {{"version", "2.1"}};
  provider.heartbeats = true;
  provider.started = Clock::now();
  tree.put(fmt::format("/register/{}/{}", traffic.interface(), address), write_provider(provider));
  return {Socket(), beat.SerializeAsString()};
}

double cpu_seconds(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("the monitor has gone");
  }
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double peak_megabytes(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  double kibibytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

// Evenly spread, so that each heartbeat wakes the monitor.
void beat_once(std::span<Simulated> servers, const Endpoint& monitor, wire::CallId id) {
  const TimePoint start = Clock::now();
  for (std::size_t index = 0; index < servers.size(); ++index) {
    std::this_thread::sleep_until(start + kPeriod * (index + 1) / servers.size());
    Socket& connection = servers[index].connection;
    if (!connection.valid()) connection = std::move(FramePeer::dial(monitor).socket);
    if (connection.readable(0ms)) connection.receive(1024);
    connection.send(request_bytes(id, "roost.v1.Monitor/Beat", servers[index].beat));
  }
}

bool measure() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < kServers + 1000) {
    throw std::runtime_error("this needs 11,000 file descriptors");
  }
  const ZooKeeperServer zookeeper;
  const Observer tree(zookeeper);

  // The first freezes when the timing begins, which shows that the monitor does judge.
  const Socket frozen = Socket::listen();
  std::vector<Simulated> servers;
  servers.push_back(register_server(tree, frozen.local(), 0));
  while (servers.size() < kServers) {
    const Endpoint own(fmt::format("127.1.{}.{}", servers.size() / 250, servers.size() % 250 + 1),
                       frozen.local().port());
    servers.push_back(register_server(tree, own, servers.size()));
  }

  const Process monitor({program("roost-monitor"), "--registry", zookeeper.url()});
  const Endpoint address = *Endpoint::parse(monitor.await("registered /roost/monitors/"));
  wire::CallId id = 1;
  for (int round = 0; round < kWarmUpRounds; ++round, id += 2) beat_once(servers, address, id);
  Runtime runtime;
  const auto client = runtime.client<v1::MonitorClient>(address.to_string());
  const double cpu_before = cpu_seconds(monitor.id());
  const TimePoint start = Clock::now();
  for (int round = 0; round < kRounds; ++round, id += 2) {
    client.GetStatus({}, [](const auto& /*status*/) {});  // As an open dashboard does.
    beat_once(std::span(servers).subspan(1), address, id);
  }
  const double cores =
      (cpu_seconds(monitor.id()) - cpu_before) / std::chrono::duration<double>(Clock::now() - start).count();
  const double memory = peak_megabytes(monitor.id());
  const std::uint32_t serving = client.blocking().GetStatus({})->servers_by_state().at("SERVING");
  const std::size_t caught = monitor.count("evicted " + frozen.address());
  const std::size_t wronged = monitor.count("evicted ") + monitor.count("has crashed") - caught;
  std::cout << fmt::format(
      "{} serving, {:.1f}% of a core, {:.0f} MB at its peak, {} of 1 frozen evicted, {} false verdicts\n",
      serving, 100 * cores, memory, caught, wronged);
  return serving == kServers - 1 && cores < 0.25 && memory < 100 && caught == 1 && wronged == 0;
}

}  // namespace
}  // namespace roost::test

int main() { return roost::test::measure() ? 0 : 1; }
