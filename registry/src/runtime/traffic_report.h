#pragma once

#include "roost/v1/monitor.pb.h"
#include "server/service_table.h"

namespace roost {

// Turns a server's meters into rates, from one heartbeat to the next.
class TrafficReport {
 public:
  TrafficReport(const ServiceTable& services, TimePoint now)
      : services_(services), earlier_(services.meters().by_interface()), earlier_at_(now) {}

  void add_to(v1::BeatRequest& beat, TimePoint now) {
    using Milliseconds = std::chrono::duration<double, std::milli>;
    const std::chrono::duration<double> time = now - std::exchange(earlier_at_, now);
    beat.set_unmetered(earlier_.empty());
    for (const auto& [interface, reading] : services_.meters().by_interface()) {
      const Meter::Reading gain = reading.since(std::exchange(earlier_[interface], reading));
      if (gain.calls() == 0 || time.count() <= 0) continue;
      v1::Traffic& traffic = *beat.add_traffic();
      traffic.set_interface(interface);
      traffic.set_calls_per_second(static_cast<double>(gain.calls()) / time.count());
      traffic.set_errors_per_second(static_cast<double>(gain.errors()) / time.count());
      traffic.set_p50_ms(Milliseconds(gain.quantile(0.5)).count());
      traffic.set_p99_ms(Milliseconds(gain.quantile(0.99)).count());
    }
  }

 private:
  const ServiceTable& services_;
  std::map<std::string, Meter::Reading> earlier_;
  TimePoint earlier_at_;
};

}  // namespace roost
