#pragma once

#include <string>
#include <unordered_set>

namespace roost::zk {

// On reconnecting, the client sends all its watches in one packet. Past 1 MiB the server drops it, again and
// again. So the watches on single nodes, which can be many, are counted and kept well below that.
class WatchBudget {
 public:
  // False if there is no room for it.
  bool reserve(const std::string& path) {
    if (paths_.contains(path)) return true;
    if (bytes_ + cost_of(path) > kMostBytes) return false;
    bytes_ += cost_of(path);
    paths_.insert(path);
    return true;
  }

  void release(const std::string& path) { bytes_ -= paths_.erase(path) * cost_of(path); }

 private:
  static constexpr std::size_t kMostBytes = std::size_t{640} << 10;

  static std::size_t cost_of(const std::string& path) { return path.size() + 4; }

  std::unordered_set<std::string> paths_;
  std::size_t bytes_ = 0;
};

}  // namespace roost::zk
