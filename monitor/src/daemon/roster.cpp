#include "daemon/roster.h"

#include <fmt/ranges.h>
#include <google/protobuf/util/time_util.h>

namespace roost::monitor {
namespace {

using Change = Stability::Change;
using google::protobuf::util::TimeUtil;

google::protobuf::Timestamp wall_time_before(Duration age) {
  const auto time = std::chrono::system_clock::now() - age;
  return TimeUtil::MillisecondsToTimestamp(
      std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count());
}

}  // namespace

Roster::Roster(const Rules& rules, std::string monitor_address, Log log, std::function<void()> on_verdict)
    : rules_(rules),
      monitor_address_(std::move(monitor_address)),
      log_(std::move(log)),
      on_verdict_(std::move(on_verdict)) {}

void Roster::heard(const v1::BeatRequest& beat, const std::shared_ptr<Remote>& connection, TimePoint now) {
  now_ = now;
  if (beat.leaving()) {
    if (instances_.contains(beat.instance())) log_.info("{} has left", beat.address());
    return forget(beat.instance());
  }
  auto found = instances_.find(beat.instance());
  if (found == instances_.end()) {
    const bool was_full = std::exchange(full_, instances_.size() >= kMostInstances);
    if (full_ && !was_full) {
      log_.error("{} servers are followed already; further ones are not", kMostInstances);
    }
    if (full_) return;
    found = instances_.emplace(beat.instance(), Instance{beat, Stability(rules_, now), now}).first;
    log_.info("following {} ({}), instance {}", beat.address(), fmt::join(beat.interfaces(), ", "),
              beat.instance());
  }
  Instance& instance = found->second;
  instance.connection = connection;
  instance.examined_at = now;
  instance.seen_without_session = false;
  suspects_.erase(beat.instance());
  act(instance, instance.stability.advance(now));
  act(instance, instance.stability.heard(now));
}

void Roster::forget(const std::string& instance) {
  suspects_.erase(instance);
  instances_.erase(instance);
  if (evictions_.erase(instance) == 0) return;
  endings_.insert(instance);
  on_verdict_();
}

void Roster::advance(TimePoint now) {
  now_ = now;
  for (auto& [id, instance] : instances_) {
    act(instance, instance.stability.advance(now));
    const bool long_silent = now - instance.examined_at >= std::max(rules_.window / 2, rules_.idle);
    if (instance.stability.evicted() && long_silent && suspects_.insert(id).second) on_verdict_();
  }
}

void Roster::act(Instance& instance, Change change) {
  const v1::BeatRequest& identity = instance.identity;
  if (change == Change::idle) {
    log_.warn("{} sent no heartbeat for {}: idle event {} of {}", identity.address(),
              format_duration(rules_.idle), instance.stability.idle_events().size(), rules_.idle_events);
  } else if (change == Change::evicted) {
    instance.announced = false;
    endings_.erase(identity.instance());
    evictions_[identity.instance()] = make_record(instance);
    on_verdict_();
  } else if (change == Change::readmitted) {
    evictions_.erase(identity.instance());
    endings_.insert(identity.instance());
    on_verdict_();
  }
}

v1::EvictionRecord Roster::make_record(const Instance& instance) const {
  v1::EvictionRecord record;
  record.set_instance(instance.identity.instance());
  record.set_address(instance.identity.address());
  *record.mutable_interfaces() = instance.identity.interfaces();
  record.set_reason(fmt::format("{} idle event{} within {}, each {} without a heartbeat", rules_.idle_events,
                                rules_.idle_events == 1 ? "" : "s", format_duration(rules_.window),
                                format_duration(rules_.idle)));
  record.set_monitor(monitor_address_);
  *record.mutable_evicted_at() = wall_time_before({});
  for (const TimePoint event : instance.stability.idle_events()) {
    *record.add_idle_events() = wall_time_before(now_ - event);
  }
  *record.mutable_clean_spell() = TimeUtil::NanosecondsToDuration(instance.stability.clean_spell().count());
  return record;
}

void Roster::recorded(const std::string& instance) {
  const auto record = evictions_.find(instance);
  if (record == evictions_.end()) return;
  Instance& evicted = instances_.at(instance);
  if (std::exchange(evicted.announced, true)) return;
  const std::string& reason = record->second.reason();
  log_.warn("evicted {}: {}; it returns after {} of clean heartbeats", record->second.address(), reason,
            format_duration(evicted.stability.clean_spell()));
  if (const auto connection = evicted.connection.lock()) connection->disconnect("evicted: " + reason);
}

void Roster::ended(const std::string& instance) {
  const auto found = instances_.find(instance);
  if (endings_.erase(instance) == 0 || found == instances_.end()) return;
  log_.info("re-admitted {} after {} of clean heartbeats", found->second.identity.address(),
            format_duration(found->second.stability.clean_spell()));
}

// Once is not enough, since a live process has no session for a moment when it replaces one.
void Roster::examined(const std::string& instance, bool holds_session) {
  if (suspects_.erase(instance) == 0) return;
  Instance& suspect = instances_.at(instance);
  suspect.examined_at = now_;
  if (!std::exchange(suspect.seen_without_session, !holds_session) || holds_session) return;
  log_.info("forgot {}, instance {}: its process has gone", suspect.identity.address(), instance);
  forget(instance);
}

void Roster::adopt(const v1::EvictionRecord& record, TimePoint now) {
  if (evictions_.contains(record.instance()) || endings_.contains(record.instance())) return;
  v1::BeatRequest identity;
  identity.set_instance(record.instance());
  identity.set_address(record.address());
  *identity.mutable_interfaces() = record.interfaces();
  Instance& instance =
      instances_.emplace(record.instance(), Instance{identity, Stability(rules_, now), now}).first->second;
  const std::chrono::duration<double> spell(static_cast<double>(record.clean_spell().seconds()) +
                                            record.clean_spell().nanos() / 1e9);
  instance.stability.resume_eviction(clamp_wait(spell));
  instance.announced = true;
  evictions_[record.instance()] = record;
  log_.info("{} stays evicted: {}", record.address(), record.reason());
}

}  // namespace roost::monitor
