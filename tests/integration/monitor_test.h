#pragma once

#include <csignal>

#include "integration/zookeeper_test.h"
#include "roost/v1/monitor.roost.h"

namespace roost::test {

inline constexpr const char* kEvictions = "/roost/evictions";

// A server process, once it is registered and the monitor has heard it.
struct Watched : Process {
  Watched(std::vector<std::string> command, const Process& monitor, const std::string& interface)
      : Process(std::move(command)),
        address(await("registered /register/" + interface + "/")),
        path("/register/" + interface + "/" + address) {
    monitor.await("following " + address);
  }

  std::string address;
  std::string path;
};

class MonitorTest : public ZooKeeperTest {
 protected:
  std::vector<std::string> monitor_command(const std::vector<std::string>& extra = {}) const {
    auto words = command("roost-monitor", {"--idle", "600ms", "--idle-events", "3", "--window", "5m",
                                           "--readmit-after", "1s"});
    words.insert(words.end(), extra.begin(), extra.end());
    return words;
  }
  void start_monitor(const std::vector<std::string>& extra = {}) {
    monitor.emplace(monitor_command(extra));
    monitor_address = monitor->await("registered /roost/monitors/");
  }

  Watched greeter(std::vector<std::string> flags = {}) const {
    return {command("greeter-server", std::move(flags)), *monitor, "demo.Greeter"};
  }
  Watched lab(std::vector<std::string> flags = {}) const {
    leave_room_to_evict("lab.Lab");
    return {command("lab-server", std::move(flags)), *monitor, "lab.Lab"};
  }

  // Lists providers that get no calls, so that neither the cap nor being the last protects a server.
  void leave_room_to_evict(const std::string& interface) const {
    for (int port = 1; port <= 6; ++port) {
      tree->put(fmt::format("/register/{}/127.0.0.1:{}", interface, port), R"({"weight": 0})");
    }
  }

  bool goes(const Watched& server) const {
    return eventually([&] { return !tree->has(server.path); });
  }
  bool returns(const Watched& server) const {
    return eventually([&] { return tree->has(server.path); });
  }

  // Freezes a server until its node has gone.
  void freeze(const Watched& server) const {
    server.signal(SIGSTOP);
    ASSERT_TRUE(goes(server));
  }

  // Lets as much of the monitor's time pass as an eviction takes, by watching it happen to another server.
  void outlast_an_eviction() const {
    leave_room_to_evict("lab.Ledger");
    const Watched canary(command("ledger-server"), *monitor, "lab.Ledger");
    freeze(canary);
  }

  std::string the_record() const {
    const auto records = tree->children(kEvictions);
    return records.size() == 1 ? tree->node(kEvictions + ("/" + *records.begin()))->data
                               : "not exactly one record";
  }

  v1::StatusReply status(const std::string& address = {}) {
    const auto client = asker.runtime.client<v1::MonitorClient>(monitor_address).blocking();
    Result<v1::StatusReply> reply;
    EXPECT_TRUE(eventually([&] { return (reply = client.GetStatus(about(address))).ok(); }));
    return *reply;
  }

  // Waits until the history of an address has these kinds of event, the oldest first, and gives the latest.
  v1::Event history_comes_to(const std::string& address, const std::vector<v1::Event::Kind>& expected) {
    v1::HistoryReply history;
    const bool came = eventually([&] {
      const auto reply =
          asker.runtime.client<v1::MonitorClient>(monitor_address).blocking().GetHistory(about(address));
      if (reply) history = *reply;
      return std::equal(history.events().rbegin(), history.events().rend(), expected.begin(), expected.end(),
                        [](const v1::Event& event, v1::Event::Kind kind) { return event.kind() == kind; });
    });
    EXPECT_TRUE(came) << history.DebugString();
    return came ? history.events(0) : v1::Event();
  }

  std::optional<Process> monitor;
  std::string monitor_address;
  Node asker;

 private:
  static v1::Query about(const std::string& address) {
    v1::Query query;
    query.set_address(address);
    return query;
  }
};

}  // namespace roost::test
