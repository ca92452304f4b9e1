#include "directory/last_resort.h"

#include "directory/paths.h"
#include "directory/records.h"

namespace roost {

asio::awaitable<Status> LastResort::update(zk::Session& session, const std::string& interface,
                                           const std::vector<std::string>& evicted) {
  std::map<std::string, std::optional<VanishedProvider>> current;
  for (const std::string& instance : evicted) {
    if (const auto known = by_instance_.find(instance); known != by_instance_.end()) {
      current.insert(*known);
      continue;
    }
    const std::string path = paths::eviction(instance);
    const zk::Response stored = co_await session.get(path);
    if (stored.outcome == zk::Outcome::disconnected) co_return stored.error("read " + path);
    std::optional<VanishedProvider>& entry = current[instance];
    const auto record = read_eviction(stored.data);
    if (!record || std::count(record->interfaces().begin(), record->interfaces().end(), interface) == 0) {
      continue;
    }
    if (auto provider = provider_in(*record)) {
      entry = {std::move(*provider), TimePoint::max(),
               EvictionNote{record->reason(), record->monitor(), from_wall_time(record->evicted_at())}};
    }
  }
  by_instance_ = std::move(current);
  co_return Status();
}

void LastResort::add_to(std::vector<VanishedProvider>& providers) const {
  for (const auto& [instance, provider] : by_instance_) {
    if (provider) providers.push_back(*provider);
  }
}

}  // namespace roost
