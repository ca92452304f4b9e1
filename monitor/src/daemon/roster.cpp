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
  if (beat.leaving()) return forget(beat);
  auto found = instances_.find(beat.instance());
  if (found == instances_.end()) {
    const bool was_full = std::exchange(full_, instances_.size() >= kMostInstances);
    if (full_ && !was_full)
      log_.error("{} servers are followed already; further ones are not", kMostInstances);
    if (full_) return;
    found = instances_.emplace(beat.instance(), Instance{beat, {}, Stability(rules_, now), now}).first;
    log_.info("following {} ({}), instance {}", beat.address(), fmt::join(beat.interfaces(), ", "),
              beat.instance());
  }
  Instance& instance = found->second;
  instance.connection = connection;
  instance.known_alive = now;
  if (const auto ending = endings_.find(beat.instance());
      ending != endings_.end() && ending->second == Ending::process_gone) {
    endings_.erase(ending);
  }
  act(instance, instance.stability.advance(now));
  act(instance, instance.stability.heard(now));
}

void Roster::forget(const v1::BeatRequest& beat) {
  if (instances_.erase(beat.instance()) != 0) log_.info("{} has left", beat.address());
  if (evictions_.erase(beat.instance()) == 0) return;
  endings_[beat.instance()] = Ending::lifted;
  on_verdict_();
}

void Roster::advance(TimePoint now) {
  now_ = now;
  for (auto& [id, instance] : instances_) {
    act(instance, instance.stability.advance(now));
    const bool long_silent = now - instance.known_alive >= std::max(rules_.window, rules_.idle);
    if (instance.stability.evicted() && long_silent && endings_.emplace(id, Ending::process_gone).second)
      on_verdict_();
  }
}

void Roster::act(Instance& instance, Change change) {
  const v1::BeatRequest& identity = instance.identity;
  if (change == Change::idle) {
    log_.warn("{} sent no heartbeat for {}: idle event {} of {}", identity.address(),
              format_duration(rules_.idle), instance.stability.idle_events().size(), rules_.idle_events);
  } else if (change == Change::evicted) {
    endings_.erase(identity.instance());
    evictions_[identity.instance()] = make_record(instance);
    on_verdict_();
  } else if (change == Change::readmitted) {
    evictions_.erase(identity.instance());
    endings_[identity.instance()] = Ending::lifted;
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
  for (const TimePoint event : instance.stability.idle_events())
    *record.add_idle_events() = wall_time_before(now_ - event);
  *record.mutable_clean_spell() = TimeUtil::NanosecondsToDuration(instance.stability.clean_spell().count());
  return record;
}

void Roster::recorded(const std::string& instance) {
  const auto record = evictions_.find(instance);
  if (record == evictions_.end()) return;
  const Instance& evicted = instances_.at(instance);
  const std::string& reason = record->second.reason();
  log_.warn("evicted {}: {}; it returns after {} of clean heartbeats", record->second.address(), reason,
            format_duration(evicted.stability.clean_spell()));
  if (const auto connection = evicted.connection.lock()) connection->disconnect("evicted: " + reason);
}

void Roster::ended(const std::string& instance, Ending ending) {
  // A heartbeat or a new verdict may have overtaken the write.
  const auto wanted = endings_.find(instance);
  if (wanted == endings_.end() || wanted->second != ending) return;
  endings_.erase(wanted);
  const auto found = instances_.find(instance);
  if (found == instances_.end()) return;
  const std::string& address = found->second.identity.address();
  if (ending == Ending::lifted) {
    return log_.info("re-admitted {} after {} of clean heartbeats", address,
                     format_duration(found->second.stability.clean_spell()));
  }
  log_.info("forgot {}, instance {}: its process has gone", address, instance);
  evictions_.erase(instance);
  instances_.erase(found);
}

void Roster::still_alive(const std::string& instance) {
  const auto wanted = endings_.find(instance);
  if (wanted == endings_.end() || wanted->second != Ending::process_gone) return;
  endings_.erase(wanted);
  instances_.at(instance).known_alive = now_;
}

void Roster::adopt(const v1::EvictionRecord& record, TimePoint now) {
  if (evictions_.contains(record.instance()) || endings_.contains(record.instance())) return;
  v1::BeatRequest identity;
  identity.set_instance(record.instance());
  identity.set_address(record.address());
  *identity.mutable_interfaces() = record.interfaces();
  Instance& instance =
      instances_.emplace(record.instance(), Instance{identity, {}, Stability(rules_, now), now})
          .first->second;
  const std::chrono::duration<double> spell(static_cast<double>(record.clean_spell().seconds()) +
                                            record.clean_spell().nanos() / 1e9);
  instance.stability.resume_eviction(clamp_wait(spell));
  evictions_[record.instance()] = record;
  log_.info("{} stays evicted: {}", record.address(), record.reason());
}

}  // namespace roost::monitor
