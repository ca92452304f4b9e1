#include "client/client_meters.h"

#include <vector>

namespace roost {

Meter& ClientMeters::meter(Method method, std::size_t loop) {
  const std::scoped_lock lock(mutex_);
  const bool fits = meters_.size() < kMostMethods || meters_.contains(method.path());
  if (fits) avoided_.try_emplace(std::string(method.interface()));
  return meters_.try_emplace(std::string(fits ? method.path() : "*/*"), loops_).first->second[loop];
}

std::shared_ptr<void> ClientMeters::mark_avoided(std::string_view interface, const std::string& address) {
  const std::scoped_lock lock(mutex_);
  Avoided& avoided = avoided_[std::string(interface)];
  ++avoided.times;
  avoided.forget_lifted();
  std::shared_ptr<void> mark = avoided.marks[address].lock();
  if (!mark) avoided.marks[address] = mark = std::make_shared<bool>();
  return mark;
}

void ClientMeters::write(MetricSheet& sheet) {
  std::unique_lock lock(mutex_);
  for (auto& [interface, avoided] : avoided_) {
    avoided.forget_lifted();
    const MetricSheet::Labels labels{{"interface", interface}};
    sheet.gauge("roost_client_avoided_providers", "Providers that are passed over for their faults.",
                avoided.marks.size(), labels);
    sheet.counter("roost_client_avoidances_total", "Times that a loop began to avoid a provider.",
                  avoided.times, labels);
  }
  // Entries are never removed, so the loops need not wait for the text.
  std::vector<const decltype(meters_)::value_type*> entries;
  for (const auto& entry : meters_) entries.push_back(&entry);
  lock.unlock();

  for (const auto* entry : entries) {
    Meter::Reading reading;
    for (const Meter& meter : entry->second) meter.add_to(reading);
    const Method method(entry->first);
    const MetricSheet::Labels labels{{"interface", method.interface()}, {"method", method.name()}};
    reading.write(sheet, "client", labels);
    sheet.counter("roost_client_retries_total", "Attempts after a call's first.", reading.retries, labels);
    sheet.gauge("roost_client_queue_depth", "Calls that wait behind the client's caps.", reading.queued,
                labels);
  }
}

}  // namespace roost
