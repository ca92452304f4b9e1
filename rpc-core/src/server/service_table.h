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
#include "server/meter.h"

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
  struct Route {
    Service* service = nullptr;
    const detail::Handler* handler = nullptr;
    WorkerPool* workers = nullptr;
    std::vector<Gate*> gates;
    const google::protobuf::MethodDescriptor* schema = nullptr;
    Meter* meters = nullptr;  // One for each loop.

    bool takes_any_method() const { return handler->method.name().empty(); }
  };

  Status add(Service& service);
  // One that is served but not registered. It gives way to the user's own of the same interface.
  void add_standard(Service& service);
  // Fails if a limit names nothing that has been added.
  Status open(const ServerSettings& settings, std::size_t loops);

  // Null if there is no such method.
  const Route* find(std::string_view path, bool stream) const {
    const auto found = routes_.find(path);
    if (found == routes_.end()) return find_untyped(path, stream);
    return is_stream(found->second.handler->shape) == stream ? &found->second : nullptr;
  }
  Result<detail::MethodInfo> describe(std::string_view path) const;
  Error no_such_method(std::string_view path) const;

  // Of every interface that is served. A schema is null if the program does not have it.
  const std::map<std::string, const google::protobuf::ServiceDescriptor*, std::less<>>& schemas() const {
    return schemas_;
  }
  // The implementing class of each interface that is registered.
  const std::map<std::string, std::string>& implementations() const { return implementations_; }
  const std::list<WorkerPool>& pools() const { return pools_; }
  // By interface, of those that are registered.
  std::map<std::string, Meter::Reading> read_meters() const;

 private:
  const Route* find_untyped(std::string_view path, bool stream) const;
  void add_routes(Service& service);
  Status apply(const std::string& name, const Limits& limits);
  void for_each_route(const std::function<void(Route&)>& visit);

  boost::unordered_flat_map<std::string_view, Route, std::hash<std::string_view>> routes_;
  std::map<std::pair<std::string_view, bool>, Route> untyped_;  // By interface, and whether for streams.
  std::map<std::string, std::string> implementations_;
  std::map<std::string, const google::protobuf::ServiceDescriptor*, std::less<>> schemas_;
  std::map<std::string, std::vector<Meter>> meters_;
  std::list<Gate> gates_;
  std::list<WorkerPool> pools_;
};

}  // namespace roost
