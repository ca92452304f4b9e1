#pragma once

#include <algorithm>
#include <map>

#include "roost/discovery/provider.h"
#include "zk/session.h"

namespace roost {

// The evicted providers of one interface, for when no other may be called. For the session's loop.
class LastResort {
 public:
  // Reads the records of those `evicted` instances that it has not seen.
  asio::awaitable<Status> update(zk::Session& session, const std::string& interface,
                                 const std::vector<std::string>& evicted);

  void add_to(std::vector<VanishedProvider>& providers) const;
  bool empty() const {
    return std::none_of(by_instance_.begin(), by_instance_.end(),
                        [](const auto& entry) { return entry.second.has_value(); });
  }

 private:
  std::map<std::string, std::optional<VanishedProvider>> by_instance_;  // Empty for another interface's.
};

}  // namespace roost
