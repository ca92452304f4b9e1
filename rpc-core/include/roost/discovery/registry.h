#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "roost/discovery/feed.h"

namespace roost {

class MetricSheet;

// The monitors are the providers of this interface.
inline constexpr const char* kMonitorInterface = "roost.v1.Monitor";

// One server's entries, by interface. They share an address and an instance id.
using Offer = std::map<std::string, Provider>;

// Keeps an offer listed. Destroying it withdraws the offer without waiting.
class Registration {
 public:
  virtual ~Registration() = default;
  // Each waits for a bounded time. After a failure, the registry goes on trying in the background.
  virtual Status wait_until_listed() = 0;
  virtual Status withdraw(Duration longest_wait) = 0;
};

// Where servers are listed and found. Thread-safe.
class Registry {
 public:
  virtual ~Registry() = default;

  // Does not block. The feed stays current for as long as the registry lives. The name must be valid.
  virtual std::shared_ptr<Feed> watch(const std::string& interface) = 0;

  // Does not block. The registration must not outlive the registry.
  virtual std::unique_ptr<Registration> publish(Offer offer) = 0;

  // The registry's own servers, if it has any. The route to them tells a server which address to publish.
  virtual std::vector<Endpoint> servers() const { return {}; }

  virtual void write_metrics(MetricSheet& /*sheet*/) {}

  // These two ask anew each time, and block for a bounded time. Unless overridden, they fail.

  // In order, of all that have providers or have had some.
  virtual Result<std::vector<std::string>> interfaces();
  // Whether the server of that instance id is in touch with the registry, as it may be while evicted.
  virtual Result<bool> has_session(const std::string& instance);

  // Those that it could start from snapshots of, if it did not answer.
  virtual std::vector<std::string> remembered_interfaces() const { return {}; }

  // Live rules, which every caller follows. They outlast restarts of the server that they name. Each blocks
  // for a bounded time, so it fails on an event loop.

  // Keeps new calls from an address: for `length`, or until it is uncordoned.
  Status cordon(std::string_view address, std::string_view reason, std::optional<Duration> length = {});
  Status uncordon(std::string_view address);
  // Without a weight, the server's own holds again.
  Status set_weight(std::string_view address, std::optional<std::uint32_t> weight);
  // Replaces all routes of the interface.
  Status set_routes(const std::string& interface, const std::vector<Route>& routes);
  // Edits them, and loses no change that another makes meanwhile. `edit` runs on this thread, perhaps more
  // than once, and must not use the registry. If it fails, nothing is written.
  using RouteEdit = std::function<Status(std::vector<Route>&)>;
  Status change_routes(const std::string& interface, const RouteEdit& edit);

 protected:
  struct CordonOrder {
    std::string reason;
    std::optional<Duration> length;
    std::string by;

    Cordon from(TimePoint now) const { return {reason, length ? now + *length : TimePoint::max(), by, now}; }
  };

 private:
  // Their arguments have been checked. Unless overridden, they fail.
  virtual Status store_cordon(const Endpoint& address, const std::optional<CordonOrder>& order);
  virtual Status store_weight(const Endpoint& address, std::optional<std::uint32_t> weight);
  virtual Status store_routes(const std::string& interface, const RouteEdit& edit);
};

// A registry inside this process. Runtimes that share one find each other's servers.
std::shared_ptr<Registry> make_memory_registry();

// Lists the same addresses for every interface, has no monitors, and ignores what is published.
std::shared_ptr<Registry> make_static_registry(const std::vector<Endpoint>& addresses);

}  // namespace roost
