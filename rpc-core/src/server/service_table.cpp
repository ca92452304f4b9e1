#include "server/service_table.h"

#include <google/protobuf/descriptor.h>

#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>

#include "io/cpu.h"
#include "roost/base/text.h"
#include "roost/discovery/provider.h"

namespace roost {
namespace {

constexpr std::size_t kPageWorkers = 4;
constexpr std::size_t kPageQueue = 64;

std::string class_name(const Service& service) {
  return boost::algorithm::erase_all_copy(boost::core::demangle(typeid(service).name()),
                                          "(anonymous namespace)::");
}

const google::protobuf::MethodDescriptor* method_in(const google::protobuf::ServiceDescriptor* schema,
                                                    Method method) {
  return schema != nullptr ? schema->FindMethodByName(std::string(method.name())) : nullptr;
}

}  // namespace

Status ServiceTable::add(Service& service) {
  const detail::ServiceDescription& description = description_of(service);
  if (const auto* gateway = dynamic_cast<const Gateway*>(&service)) {
    if (std::exchange(gateway_, gateway) != nullptr) {
      return already_exists("the server has a gateway already");
    }
    add_routes(service, Route::Kind::gateway);
    return {};
  }
  if (Status valid = check_interface_name(description.interface); !valid) return valid;
  const auto [entry, added] = implementations_.emplace(description.interface, class_name(service));
  if (!added) return already_exists(fmt::format("{} is served already, by {}", entry->first, entry->second));
  add_routes(service, Route::Kind::registered);
  return {};
}

void ServiceTable::add_standard(Service& service) {
  const std::string& interface = description_of(service).interface;
  if (interface == detail::kPagesInterface) return add_routes(service, Route::Kind::page);
  if (interface == detail::kProbesInterface) return add_routes(service, Route::Kind::probe);
  if (!schemas_.contains(interface)) add_routes(service, Route::Kind::standard);
}

void ServiceTable::add_routes(Service& service, Route::Kind kind) {
  const detail::ServiceDescription& description = description_of(service);
  const auto* schema = schemas_[description.interface] =
      description.schema != nullptr
          ? description.schema
          : google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(description.interface);
  for (const detail::Handler& handler : description.handlers) {
    Route route{kind, &service, &handler, nullptr, {}, method_in(schema, handler.method)};
    (route.takes_any_method() ? untyped_[{description.interface, is_stream(handler.shape)}]
                              : routes_[handler.method.path()]) = route;
  }
}

void ServiceTable::for_each_route(const std::function<void(Route&)>& visit) {
  for (auto& [path, route] : routes_) visit(route);
  for (auto& [key, route] : untyped_) visit(route);
}

Status ServiceTable::open(const ServerSettings& settings, std::size_t loops, bool metrics) {
  const std::size_t workers = settings.workers != 0 ? settings.workers : std::max(16U, 4 * usable_cores());
  WorkerPool& for_calls = pools_.emplace_back(workers, settings.worker_queue, "calls");
  // A stream may hold its thread for hours, so none waits for one, or takes one from the unary calls.
  WorkerPool& for_streams = pools_.emplace_back(settings.stream_workers, 0, "streams");
  WorkerPool& for_pages = pools_.emplace_back(kPageWorkers, kPageQueue, "pages");

  for_each_route([&](Route& route) {
    route.workers = is_stream(route.handler->shape) ? &for_streams : &for_calls;
    if (route.kind >= Route::Kind::page) route.workers = &for_pages;
    if (!metrics) return;
    route.meters = meters_.add(description_of(*route.service).interface, route.handler->method.name(),
                               route.kind == Route::Kind::registered, loops);
  });
  if (metrics) meters_of_unknown_ = meters_.add(Gateway::kAnyInterface, {}, false, loops);
  // An interface sorts before its methods, so a method's own pool wins.
  for (const auto& [name, limits] : settings.limits) {
    if (Status applied = apply(name, limits); !applied) return applied;
  }
  return {};
}

Meter* ServiceTable::meters_for(std::string_view path) const {
  const auto typed = routes_.find(path);
  const Route* route = typed != routes_.end() ? &typed->second : find_untyped(path, false);
  return route != nullptr ? route->meters : meters_of_unknown_;
}

void ServiceTable::write_metrics(MetricSheet& sheet) const {
  meters_.write(sheet);
  for (const WorkerPool& pool : pools_) {
    const std::size_t jobs = pool.unfinished();
    const std::size_t busy = std::min(jobs, pool.threads());
    sheet.gauge("roost_server_busy_workers", "Workers that are in a handler.", busy, {{"pool", pool.name()}});
    sheet.gauge("roost_server_queue_depth", "Calls that wait for a worker.", jobs - busy,
                {{"pool", pool.name()}});
  }
}

ServiceTable::Schemas ServiceTable::schemas() const {
  Schemas all = schemas_;
  std::erase_if(all, [](const auto& entry) {
    return entry.first == Gateway::kAnyInterface || entry.first == detail::kPagesInterface ||
           entry.first == detail::kProbesInterface;
  });
  if (gateway_ == nullptr) return all;
  const auto passed_on = gateway_->interfaces();
  for (const auto& [interface, schema] : *passed_on) {
    if (schema) all.emplace(interface, *schema);
  }
  return all;
}

Status ServiceTable::apply(const std::string& name, const Limits& limits) {
  const bool is_interface = implementations_.contains(name);
  if (!is_interface && !routes_.contains(name)) {
    return invalid_argument(
        fmt::format("limits are set for '{}', which is no interface or method of this server", name));
  }
  Gate* gate =
      limits.max_concurrent_calls != 0 ? &gates_.emplace_back(name, limits.max_concurrent_calls) : nullptr;
  WorkerPool* pool =
      limits.workers != 0 ? &pools_.emplace_back(limits.workers, limits.worker_queue, name) : nullptr;
  for_each_route([&](Route& route) {
    if (name != (is_interface ? description_of(*route.service).interface : route.handler->method.path())) {
      return;
    }
    if (gate != nullptr) route.gates.push_back(gate);
    if (pool != nullptr && !(is_interface && is_stream(route.handler->shape))) route.workers = pool;
  });
  return {};
}

const ServiceTable::Route* ServiceTable::find_untyped(std::string_view path, bool stream) const {
  const std::string_view interface = Method(path).interface();
  const auto found =
      untyped_.find({schemas_.contains(interface) ? interface : Gateway::kAnyInterface, stream});
  return found != untyped_.end() ? &found->second : nullptr;
}

Result<detail::MethodInfo> ServiceTable::describe(std::string_view path) const {
  if (const auto found = routes_.find(path); found != routes_.end()) {
    return detail::MethodInfo{is_stream(found->second.handler->shape), found->second.schema};
  }
  const Route* untyped = find_untyped(path, false);
  if (untyped == nullptr) return no_such_method(path);
  const Method method(path);
  const auto service = schema_for(path);
  if (!service) return service.error();
  if (*service != nullptr) {
    const auto* schema = method_in(*service, method);
    if (schema == nullptr) return no_such_method(path);
    return detail::MethodInfo{schema->client_streaming() || schema->server_streaming(), schema};
  }
  const std::vector<std::string>& streams = description_of(*untyped->service).streaming_methods;
  return detail::MethodInfo{std::count(streams.begin(), streams.end(), method.name()) != 0};
}

Result<const google::protobuf::ServiceDescriptor*> ServiceTable::schema_for(std::string_view path) const {
  const std::string_view interface = Method(path).interface();
  if (const auto own = schemas_.find(interface); own != schemas_.end()) return own->second;
  if (gateway_ != nullptr) {
    const auto passed_on = gateway_->interfaces();
    if (const auto found = passed_on->find(interface); found != passed_on->end()) return found->second;
  }
  std::vector<std::string> names;
  for (const auto& [name, schema] : schemas()) names.push_back(name);
  return unimplemented(
      fmt::format("this server does not provide '{}'{}", interface, did_you_mean(interface, names)));
}

Error ServiceTable::no_such_method(std::string_view path) const {
  if (const auto found = routes_.find(path); found != routes_.end()) {
    return unimplemented(fmt::format("{} is {} method on this server", path,
                                     is_stream(found->second.handler->shape) ? "a streaming" : "a unary"));
  }
  const Method method(path);
  const auto service = schema_for(path);
  if (!service) return service.error();
  std::vector<std::string> names;
  for (int index = 0; *service != nullptr && index < (*service)->method_count(); ++index) {
    names.emplace_back((*service)->method(index)->name());
  }
  return unimplemented(fmt::format("{} has no method '{}' on this server{}", method.interface(),
                                   method.name(), did_you_mean(method.name(), names)));
}

}  // namespace roost
