#include "server/service_table.h"

#include <google/protobuf/descriptor.h>

#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>

#include "io/cpu.h"
#include "roost/discovery/provider.h"

namespace roost {
namespace {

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
  if (Status valid = check_interface_name(description.interface); !valid) return valid;
  const auto [entry, added] = implementations_.emplace(description.interface, class_name(service));
  if (!added) return already_exists(fmt::format("{} is served already, by {}", entry->first, entry->second));
  add_routes(service);
  return {};
}

void ServiceTable::add_standard(Service& service) {
  if (!schemas_.contains(description_of(service).interface)) add_routes(service);
}

void ServiceTable::add_routes(Service& service) {
  const detail::ServiceDescription& description = description_of(service);
  const auto* schema = schemas_[description.interface] =
      description.schema != nullptr
          ? description.schema
          : google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(description.interface);
  for (const detail::Handler& handler : description.handlers) {
    Route route{&service, &handler, nullptr, {}, method_in(schema, handler.method)};
    (route.takes_any_method() ? untyped_[{description.interface, is_stream(handler.shape)}]
                              : routes_[handler.method.path()]) = route;
  }
}

void ServiceTable::for_each_route(const std::function<void(Route&)>& visit) {
  for (auto& [path, route] : routes_) visit(route);
  for (auto& [key, route] : untyped_) visit(route);
}

Status ServiceTable::open(const ServerSettings& settings, std::size_t loops) {
  const std::size_t workers = settings.workers != 0 ? settings.workers : std::max(16U, 4 * usable_cores());
  WorkerPool& for_calls = pools_.emplace_back(workers, settings.worker_queue);
  // A stream may hold its thread for hours, so none waits for one, or takes one from the unary calls.
  WorkerPool& for_streams = pools_.emplace_back(settings.stream_workers, 0);
  for_each_route([&](Route& route) {
    route.workers = is_stream(route.handler->shape) ? &for_streams : &for_calls;
    route.meters = meters_.try_emplace(description_of(*route.service).interface, loops).first->second.data();
  });
  // An interface sorts before its methods, so a method's own pool wins.
  for (const auto& [name, limits] : settings.limits) {
    if (Status applied = apply(name, limits); !applied) return applied;
  }
  return {};
}

std::map<std::string, Meter::Reading> ServiceTable::read_meters() const {
  std::map<std::string, Meter::Reading> readings;
  for (const auto& [interface, meters] : meters_) {
    if (!implementations_.contains(interface)) continue;
    for (const Meter& meter : meters) meter.add_to(readings[interface]);
  }
  return readings;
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
      limits.workers != 0 ? &pools_.emplace_back(limits.workers, limits.worker_queue) : nullptr;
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
  const auto found = untyped_.find({Method(path).interface(), stream});
  return found != untyped_.end() ? &found->second : nullptr;
}

Result<detail::MethodInfo> ServiceTable::describe(std::string_view path) const {
  if (const auto found = routes_.find(path); found != routes_.end()) {
    return detail::MethodInfo{is_stream(found->second.handler->shape), found->second.schema};
  }
  const Route* untyped = find_untyped(path, false);
  if (untyped == nullptr) return no_such_method(path);
  const Method method(path);
  if (const auto* schema = method_in(schemas_.find(method.interface())->second, method)) {
    return detail::MethodInfo{schema->client_streaming() || schema->server_streaming(), schema};
  }
  const std::vector<std::string>& streams = description_of(*untyped->service).streaming_methods;
  return detail::MethodInfo{std::count(streams.begin(), streams.end(), method.name()) != 0};
}

Error ServiceTable::no_such_method(std::string_view path) const {
  if (const auto found = routes_.find(path); found != routes_.end()) {
    return unimplemented(fmt::format("{} is {} method on this server", path,
                                     is_stream(found->second.handler->shape) ? "a streaming" : "a unary"));
  }
  const Method method(path);
  if (schemas_.contains(method.interface())) {
    return unimplemented(
        fmt::format("{} has no method '{}' on this server", method.interface(), method.name()));
  }
  return unimplemented(fmt::format("this server does not provide '{}'", method.interface()));
}

}  // namespace roost
