#include "server/server_meters.h"

namespace roost {

Meter* ServerMeters::add(std::string_view interface, std::string_view method, bool registered,
                         std::size_t loops) {
  entries_.push_back({interface, method.empty() ? "*" : method, registered, std::vector<Meter>(loops)});
  return entries_.back().meters.data();
}

// A sheet adds up the entries that have one name.
void ServerMeters::write(MetricSheet& sheet) const {
  for (const Entry& entry : entries_) {
    Meter::Reading reading;
    for (const Meter& meter : entry.meters) meter.add_to(reading);
    if (reading.begun != 0 || entry.registered) {
      reading.write(sheet, "server", {{"interface", entry.interface}, {"method", entry.method}});
    }
  }
}

std::map<std::string, Meter::Reading> ServerMeters::by_interface() const {
  std::map<std::string, Meter::Reading> readings;
  for (const Entry& entry : entries_) {
    if (!entry.registered) continue;
    for (const Meter& meter : entry.meters) meter.add_to(readings[std::string(entry.interface)]);
  }
  return readings;
}

}  // namespace roost
