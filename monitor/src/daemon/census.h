#pragma once

#include "directory/directory_watch.h"
#include "directory/live_rules.h"
#include "judge/judge.h"

namespace roost::monitor {

// Tells a judge what ZooKeeper holds: every provider, eviction, ballot and cordon. For the session's loop.
class Census {
 public:
  Census(zk::Session& session, Judge& judge, const std::string& own_address);
  Census(const Census&) = delete;
  Census& operator=(const Census&) = delete;
  void close();
  // ZooKeeper tells nothing when a cordon's time is up.
  void end_expired_cordons();

  // A new interface is being read for a moment, which does not keep the rest from being current.
  bool current() const;
  bool whole() const;
  // The addresses of those that are listed. Only a dry run reads them.
  const std::set<std::string>& monitors() const { return monitors_; }
  const RuleBook& rules() const { return rules_.book(); }

 private:
  struct Interface {
    std::shared_ptr<DirectoryWatch> watch;
    std::unordered_map<std::string, std::string> keys;  // By the node's name.
  };

  void on_interface(const std::string& name, bool present);
  void on_provider(const std::string& interface, const std::string& name, const std::string* data);
  void on_rules();
  TimePoint now() const { return session_.loop().now(); }

  zk::Session& session_;
  Roster& roster_;
  std::map<std::string, Interface> interfaces_;
  std::vector<std::shared_ptr<DirectoryWatch>> watches_;
  std::set<std::string> monitors_;
  std::map<std::string, Cordon> cordons_;  // Those in force.
  LiveRules rules_{session_, nullptr, [this] { on_rules(); }};
};

}  // namespace roost::monitor
