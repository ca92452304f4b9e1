#include "server/service_table.h"

#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>

#include "roost/discovery/provider.h"

namespace roost {
namespace {

std::string class_name(const Service& service) {
  return boost::algorithm::erase_all_copy(boost::core::demangle(typeid(service).name()),
                                          "(anonymous namespace)::");
}

}  // namespace

Status ServiceTable::add(Service& service) {
  const detail::ServiceDescription& description = description_of(service);
  if (Status valid = check_interface_name(description.interface); !valid) return valid;
  const auto [entry, added] = implementations_.emplace(description.interface, class_name(service));
  if (!added) return already_exists(fmt::format("{} is served already, by {}", entry->first, entry->second));
  for (const detail::Handler& handler : description.handlers) {
    routes_[handler.method.path()] = {&service, &handler};
  }
  return {};
}

Error ServiceTable::no_such_method(std::string_view path) const {
  const Method method(path);
  if (implementations_.contains(std::string(method.interface()))) {
    return unimplemented(
        fmt::format("{} has no method '{}' on this server", method.interface(), method.name()));
  }
  return unimplemented(fmt::format("this server does not provide '{}'", method.interface()));
}

}  // namespace roost
