#pragma once

#include <functional>
#include <map>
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

  // How an eviction record is to go.
  enum class Ending { lifted, process_gone };

  // `on_verdict` is called when `evictions` or `endings` has gained an entry.
  Roster(const Rules& rules, std::string monitor_address, Log log, std::function<void()> on_verdict);

  void heard(const v1::BeatRequest& beat, const std::shared_ptr<Remote>& connection, TimePoint now);
  void advance(TimePoint now);

  // The records that should exist, and those that should go, by instance.
  const std::map<std::string, v1::EvictionRecord>& evictions() const { return evictions_; }
  const std::map<std::string, Ending>& endings() const { return endings_; }

  // What has become of them in ZooKeeper.
  void recorded(const std::string& instance);
  void ended(const std::string& instance, Ending ending);
  void still_alive(const std::string& instance);
  // For a record that an earlier monitor left.
  void adopt(const v1::EvictionRecord& record, TimePoint now);

 private:
  struct Instance {
    v1::BeatRequest identity;
    std::weak_ptr<Remote> connection;
    Stability stability;
    TimePoint known_alive;
  };

  void forget(const v1::BeatRequest& beat);
  void act(Instance& instance, Stability::Change change);
  v1::EvictionRecord make_record(const Instance& instance) const;

  const Rules rules_;
  std::string monitor_address_;
  Log log_;
  std::function<void()> on_verdict_;
  TimePoint now_;
  std::unordered_map<std::string, Instance> instances_;
  std::map<std::string, v1::EvictionRecord> evictions_;
  std::map<std::string, Ending> endings_;
  bool full_ = false;
};

}  // namespace roost::monitor
