#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <map>
#include <string>

#include "call/protocol.h"
#include "io/worker_pool.h"
#include "roost/server/server_settings.h"
#include "roost/server/service.h"
#include "roost/server/untyped_service.h"
#include "server/server_meters.h"

namespace roost {

// A cap on the calls that run at once, across all loops.
class Gate {
 public:
  Gate(std::string name, std::size_t most) : name_(std::move(name)), most_(most) {}

  bool try_enter() {
    std::size_t inside = inside_.load(std::memory_order_relaxed);
    while (inside < most_ && !inside_.compare_exchange_weak(inside, inside + 1)) continue;
    return inside < most_;
  }
  void leave() { --inside_; }
  std::string describe() const { return fmt::format("{} is at its limit of {} calls at once", name_, most_); }

 private:
  std::string name_;
  std::size_t most_;
  std::atomic<std::size_t> inside_ = 0;
};

// The methods of a server, with their limits and pools. It is filled and then opened, and only read after
// that.
class ServiceTable {
 public:
  using Schemas = std::map<std::string, const google::protobuf::ServiceDescriptor*, std::less<>>;

  struct Route {
    // Pages and probes must answer under overload, so the server's cap on calls is not for them.
    enum class Kind { registered, gateway, standard, page, probe };

    Kind kind = Kind::registered;
    Service* service = nullptr;
    const detail::Handler* handler = nullptr;
    WorkerPool* workers = nullptr;
    std::vector<Gate*> gates;
    const google::protobuf::MethodDescriptor* schema = nullptr;
    Meter* meters = nullptr;  // One for each loop, or null without metrics.

    bool takes_any_method() const { return handler->method.path().ends_with('/'); }
  };

  Status add(Service& service);
  // One that is served but not registered. It gives way to the user's own of the same interface.
  void add_standard(Service& service);
  // Fails if a limit names nothing that has been added.
  Status open(const ServerSettings& settings, std::size_t loops, bool metrics);

  // Null if there is no such method.
  const Route* find(std::string_view path, bool stream) const {
    const auto found = routes_.find(path);
    if (found == routes_.end()) return find_untyped(path, stream);
    return is_stream(found->second.handler->shape) == stream ? &found->second : nullptr;
  }
  Result<detail::MethodInfo> describe(std::string_view path) const;
  Error no_such_method(std::string_view path) const;

  // Of every interface that is served. A schema is null if the program does not have it.
  Schemas schemas() const;
  bool has_gateway() const { return gateway_ != nullptr; }
  // The implementing class of each interface that is registered.
  const std::map<std::string, std::string>& implementations() const { return implementations_; }
  const std::list<WorkerPool>& pools() const { return pools_; }
  // As a route has them, for any name at all.
  Meter* meters_for(std::string_view path) const;
  void write_metrics(MetricSheet& sheet) const;

  const ServerMeters& meters() const { return meters_; }

 private:
  const Route* find_untyped(std::string_view path, bool stream) const;
  Result<const google::protobuf::ServiceDescriptor*> schema_for(std::string_view path) const;
  void add_routes(Service& service, Route::Kind kind);
  Status apply(const std::string& name, const Limits& limits);
  void for_each_route(const std::function<void(Route&)>& visit);

  boost::unordered_flat_map<std::string_view, Route, std::hash<std::string_view>> routes_;
  std::map<std::pair<std::string_view, bool>, Route> untyped_;  // By interface, and whether for streams.
  std::map<std::string, std::string> implementations_;
  Schemas schemas_;
  const Gateway* gateway_ = nullptr;
  ServerMeters meters_;
  Meter* meters_of_unknown_ = nullptr;
  std::list<Gate> gates_;
  std::list<WorkerPool> pools_;
};

}  // namespace roost
