#include "daemon/translate.h"

#include <google/protobuf/util/time_util.h>

#include <cmath>
#include <span>

#include "base/text.h"
#include "directory/identity.h"
#include "directory/records.h"

namespace roost::monitor {
namespace {

using google::protobuf::util::TimeUtil;

constexpr std::size_t kLongestText = 500;
constexpr std::size_t kMostLoads = 256;
constexpr std::size_t kMostListed = 20;

std::string cut(std::string_view text) { return valid_utf8(text.substr(0, kLongestText)); }

double sane(double value) { return std::isfinite(value) ? std::clamp(value, 0.0, 1e12) : 0; }

}  // namespace

Beat from_message(const v1::BeatRequest& request) {
  Beat beat{instance_of(request.secret()), request.leaving(),
            request.stuck().empty() ? "" : cut(request.stuck())};
  beat.unmetered = request.unmetered();
  for (const v1::Traffic& traffic : request.traffic()) {
    if (beat.loads.size() == kMostLoads) break;
    beat.loads.emplace_back(traffic.interface().substr(0, kLongestText),
                            Load{sane(traffic.calls_per_second()), sane(traffic.errors_per_second()),
                                 sane(traffic.p50_ms()), sane(traffic.p99_ms())});
  }
  return beat;
}

v1::EvictionRecord to_message(const Eviction& eviction, const std::string& monitor) {
  v1::EvictionRecord record;
  record.set_instance(eviction.provider.instance);
  record.set_address(eviction.provider.address.to_string());
  record.mutable_interfaces()->Add(eviction.interfaces.begin(), eviction.interfaces.end());
  record.set_reason(eviction.reason);
  record.set_monitor(monitor);
  *record.mutable_evicted_at() = to_wall_time(eviction.time);
  for (const TimePoint time : eviction.idle_events) *record.add_idle_events() = to_wall_time(time);
  *record.mutable_clean_spell() = TimeUtil::NanosecondsToDuration(eviction.clean_spell.count());
  *record.mutable_provider() = to_record(eviction.provider);
  record.set_by_probe(eviction.by_probe);
  return record;
}

Eviction read_eviction_of(const std::string& instance, std::string_view data, TimePoint now) {
  Eviction eviction{.provider = {}, .time = now};
  const auto record = read_eviction(data);
  if (const auto provider = record ? provider_in(*record) : record.error()) {
    eviction.provider = *provider;
    eviction.interfaces.assign(record->interfaces().begin(), record->interfaces().end());
    std::erase_if(eviction.interfaces, [](const std::string& name) { return !check_interface_name(name); });
    eviction.reason = cut(record->reason());
    if (record->has_evicted_at()) eviction.time = from_wall_time(record->evicted_at());
    for (const auto& time : record->idle_events()) eviction.idle_events.push_back(from_wall_time(time));
    eviction.clean_spell =
        clamp_wait(std::chrono::milliseconds(TimeUtil::DurationToMilliseconds(record->clean_spell())));
    eviction.by_probe = record->by_probe();
  } else {
    eviction.reason = cut("its record cannot be read: " + provider.error().message());
  }
  eviction.provider.instance = instance;
  return eviction;
}

std::string to_data(const Ballot& ballot) {
  v1::BallotRecord record;
  record.mutable_accused()->Add(ballot.accused.begin(), ballot.accused.end());
  record.mutable_doubted()->Add(ballot.doubted.begin(), ballot.doubted.end());
  record.mutable_cleared()->Add(ballot.cleared.begin(), ballot.cleared.end());
  return write_ballot(std::move(record));
}

Ballot ballot_in(std::string_view data) {
  const auto record = read_ballot(data);
  if (!record) return {};
  return {{record->accused().begin(), record->accused().end()},
          {record->doubted().begin(), record->doubted().end()},
          {record->cleared().begin(), record->cleared().end()}};
}

// The kinds are in the same order.
std::optional<v1::Event> to_message(const Event& event) {
  static_assert(static_cast<int>(Event::Kind::guard_off) + 1 == v1::Event::GUARD_OFF);
  if (event.kind > Event::Kind::guard_off) return std::nullopt;
  v1::Event message;
  message.set_kind(static_cast<v1::Event::Kind>(static_cast<int>(event.kind) + 1));
  *message.mutable_time() = to_wall_time(event.time);
  message.set_address(event.address);
  message.set_instance(event.instance);
  message.set_evidence(cut(event.evidence));
  for (const std::string& interface :
       std::span(event.interfaces).first(std::min(event.interfaces.size(), kMostListed))) {
    message.add_interfaces(interface);
  }
  for (const TimePoint time :
       std::span(event.idle_events).last(std::min(event.idle_events.size(), kMostListed))) {
    *message.add_idle_events() = to_wall_time(time);
  }
  message.set_dry_run(event.pretended);
  return message;
}

}  // namespace roost::monitor
