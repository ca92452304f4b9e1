#pragma once

#include <set>

#include "roost/discovery/provider.h"

// What a judge is told, and what it tells.
namespace roost::monitor {

struct Load {
  double calls_per_second = 0;
  double errors_per_second = 0;
  double p50_ms = 0;
  double p99_ms = 0;
};

// From the instance itself: its secret has been checked.
struct Beat {
  std::string instance;
  bool leaving = false;
  std::string stuck{};
  std::vector<std::pair<std::string, Load>> loads{};  // By interface.
  bool unmetered = false;
};

// What came of connecting to a server's port.
enum class Probe {
  answered,
  mute,  // Its kernel took the connection, and the process did nothing.
  unreachable,
  refused,
};

struct Eviction {
  Provider provider;
  std::vector<std::string> interfaces{};
  std::string reason{};
  TimePoint time{};
  std::vector<TimePoint> idle_events{};
  Duration clean_spell{};
  bool by_probe = false;
  bool pretended = false;  // By a dry run.
};

// What one monitor says to the others, as BallotRecord describes it.
struct Ballot {
  std::set<std::string> accused;
  std::set<std::string> doubted;
  std::set<std::string> cleared;

  friend bool operator==(const Ballot&, const Ballot&) = default;
};

struct Order {
  enum class Kind {
    evict,
    remove,   // The nodes of one that has crashed.
    lift,     // Its eviction.
    examine,  // Whether it has a session.
  };

  Kind kind;
  Eviction subject;  // But for `evict`, only its provider and interfaces.
};

struct Event {
  enum class Kind {
    join,
    drain,
    session_loss,
    crash,
    eviction,
    readmission,
    cordon,
    uncordon,
    guard_on,
    guard_off,
    // These are only for the log.
    first_heartbeat,
    unheard,
    idle,
    held,
    forgotten,
  };

  Kind kind;
  TimePoint time;
  std::string address;
  std::string evidence;
  std::string instance{};
  std::vector<std::string> interfaces{};
  std::vector<TimePoint> idle_events{};
  bool pretended = false;
};

}  // namespace roost::monitor
