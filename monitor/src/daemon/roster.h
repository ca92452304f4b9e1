#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "judge/stability.h"
#include "roost/base/log.h"
#include "roost/call/context.h"
#include "roost/v1/heartbeat.pb.h"
#include "roost/v1/records.pb.h"

namespace roost::monitor {

// The server instances that a monitor follows, and what ZooKeeper should say of them. Not thread-safe.
class Roster {
 public:
  static constexpr std::size_t kMostInstances = 100'000;

  // `on_verdict` is called when `evictions`, `endings` or `suspects` has gained an entry.
  Roster(const Rules& rules, std::string monitor_address, Log log, std::function<void()> on_verdict);

  void heard(const v1::BeatRequest& beat, const std::shared_ptr<Remote>& connection, TimePoint now);
  void advance(TimePoint now);

  // By instance: the records that should exist, those that should go, and the evicted who may have died.
  const std::map<std::string, v1::EvictionRecord>& evictions() const { return evictions_; }
  const std::set<std::string>& endings() const { return endings_; }
  const std::set<std::string>& suspects() const { return suspects_; }

  // What ZooKeeper says of each. A heartbeat or a new verdict may have overtaken the answer.
  void recorded(const std::string& instance);
  void ended(const std::string& instance);
  void examined(const std::string& instance, bool holds_session);
  // For a record that an earlier monitor left.
  void adopt(const v1::EvictionRecord& record, TimePoint now);

 private:
  struct Instance {
    v1::BeatRequest identity;
    Stability stability;
    TimePoint examined_at;  // Or last heard, if that is later.
    std::weak_ptr<Remote> connection{};
    bool announced = false;  // Its eviction has been written and logged.
    bool seen_without_session = false;
  };

  void forget(const std::string& instance);
  void act(Instance& instance, Stability::Change change);
  v1::EvictionRecord make_record(const Instance& instance) const;

  const Rules rules_;
  std::string monitor_address_;
  Log log_;
  std::function<void()> on_verdict_;
  TimePoint now_;
  std::unordered_map<std::string, Instance> instances_;
  std::map<std::string, v1::EvictionRecord> evictions_;
  std::set<std::string> endings_;
  std::set<std::string> suspects_;
  bool full_ = false;
};

}  // namespace roost::monitor
