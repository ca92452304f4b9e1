#pragma once

#include <mutex>

#include "discovery/list_keeper.h"
#include "discovery/rule_book.h"
#include "roost/discovery/registry.h"

namespace roost {

// A registry inside this process.
class MemoryRegistry final : public Registry {
 public:
  explicit MemoryRegistry(std::function<TimePoint()> now = Clock::now, Duration keep_vanished = {})
      : now_(std::move(now)), keep_vanished_(keep_vanished) {}

  std::shared_ptr<Feed> watch(const std::string& interface) override;
  std::unique_ptr<Registration> publish(Offer offer) override;

  Result<std::vector<std::string>> interfaces() override;

  // As when the session of the server on that address ends, and when it registers again.
  void lose(const Endpoint& address);
  void restore(const Endpoint& address);

 private:
  class Entry;

  struct Directory {
    std::vector<Provider> listed;
    std::vector<Provider> lost;
    ListKeeper keeper;
    std::shared_ptr<Feed> feed = std::make_shared<Feed>("in this process (no other registry is set)");
  };

  Status store_cordon(const Endpoint& address, const std::optional<CordonOrder>& order) override;
  Status store_weight(const Endpoint& address, std::optional<std::uint32_t> weight) override;
  Status store_routes(const std::string& interface, const RouteEdit& change) override;

  // Runs `change` under the lock, and publishes every listing.
  void edit(const std::function<void()>& change);
  std::vector<std::string> provided() const;
  Directory& directory(const std::string& interface);
  static void list(Directory& directory, const Provider& provider);

  const std::function<TimePoint()> now_;
  const Duration keep_vanished_;
  std::mutex mutex_;
  std::map<std::string, Directory> directories_;
  RuleBook rules_;
};

}  // namespace roost
