#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "io/worker_pool.h"
#include "roost/base/log.h"
#include "roost/v1/records.pb.h"
#include "zk/location.h"

namespace roost {

// Copies of ZooKeeper's directories on disk, for a process that starts while ZooKeeper is away. Several
// processes may share a state directory. Thread-safe.
class SnapshotStore {
 public:
  SnapshotStore(const std::string& state_directory, const zk::Location& location, Log log);

  // Empty if there is none. One that is damaged is reported, and counts as none.
  std::optional<v1::DirectorySnapshot> load(const std::string& directory) const;
  // The names of the directories below that one which it has files of.
  std::vector<std::string> children_of(const std::string& parent) const;

  // Makes it and writes it soon, on a thread of its own, unless a newer one comes first. The destructor waits
  // for that.
  using Maker = std::function<v1::DirectorySnapshot()>;
  void save(const std::string& directory, Maker make);

 private:
  std::filesystem::path file_of(const std::string& directory) const;
  void write_pending(const std::string& directory);

  const std::filesystem::path folder_;
  const Log log_;
  std::mutex mutex_;
  std::map<std::string, Maker> pending_;
  bool failing_ = false;  // For the writer's thread.
  WorkerPool writer_{1, std::numeric_limits<int>::max()};
};

}  // namespace roost
