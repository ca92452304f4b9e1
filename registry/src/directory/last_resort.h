#pragma once

#include <map>

#include "roost/discovery/provider.h"
#include "zk/session.h"

namespace roost {

// The evicted providers of one interface, for when none is listed. For the session's loop.
class LastResort {
 public:
  // Reads the records of those `evicted` instances that it has not seen.
  asio::awaitable<Status> update(zk::Session& session, const std::string& interface,
                                 const std::vector<std::string>& evicted);
  void add_to(std::vector<VanishedProvider>& providers) const;
  void clear() { by_instance_.clear(); }

 private:
  std::map<std::string, std::optional<Provider>> by_instance_;  // Empty for another interface's.
};

}  // namespace roost
