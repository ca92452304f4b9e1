#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "roost/base/error.h"

// ZooKeeper's requests and replies as plain values.
namespace roost::zk {

enum class Outcome {
  ok,
  no_node,
  node_exists,
  bad_version,
  not_empty,
  denied,
  // There is no session, or the reply was lost. A write may have been applied.
  disconnected,
  failed,
};

inline constexpr std::int32_t kAnyVersion = -1;

// One step of a transaction.
struct Write {
  enum class Kind { create, create_ephemeral, set, remove, check };

  Kind kind;
  std::string path;
  std::string data;
  std::int32_t version = kAnyVersion;
};

// g++ 12 destroys an aggregate temporary in a co_await expression twice, so name a transaction first.
using Transaction = std::vector<Write>;

// One entry of an ACL, as in {"digest", "user:hash"}.
struct Identity {
  std::string scheme;
  std::string id;

  friend bool operator==(const Identity&, const Identity&) = default;
};

enum class Watch : bool { no, yes };

struct Request {
  enum class Kind { get, exists, children, writers, commit };

  Kind kind;
  std::string path;
  Watch watch = Watch::no;
  Transaction writes;
};

struct Response {
  Outcome outcome = Outcome::disconnected;
  std::string detail = "no connection";  // The outcome in words.
  std::string data;
  std::vector<std::string> children;
  std::int32_t version = 0;
  std::int64_t owner = 0;  // The session that holds an ephemeral node.
  std::int64_t birth = 0;  // Of a listed directory. It differs for one that is made anew, even after a wipe.
  std::vector<Identity> writers;
  bool watched = false;  // For `get_and_watch_all`.

  bool ok() const { return outcome == Outcome::ok; }
  bool missing() const { return outcome == Outcome::no_node; }
  // True if the node is known to be there or known not to be.
  bool answered() const { return ok() || missing(); }
  // True if a transaction failed because the tree was not as it had been read.
  bool raced() const {
    return missing() || outcome == Outcome::node_exists || outcome == Outcome::bad_version;
  }

  // `doing` is as in "read /register".
  Error error(std::string_view doing) const {
    const Code code = outcome == Outcome::denied ? Code::permission_denied : Code::unavailable;
    return {code, fmt::format("ZooKeeper could not {}: {}", doing, detail), Execution::did_not_run,
            outcome == Outcome::disconnected ? Cause::registry_unreachable : Cause::other};
  }
};

}  // namespace roost::zk
