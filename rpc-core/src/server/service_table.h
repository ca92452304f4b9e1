#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <string>

#include "roost/server/service.h"

namespace roost {

// The methods of a server. It is filled before the server starts, and only read after that.
class ServiceTable {
 public:
  struct Route {
    Service* service;
    const detail::Handler* handler;
  };

  Status add(Service& service);

  // Null if there is no such method.
  const Route* find(std::string_view path) const {
    const auto found = routes_.find(path);
    return found == routes_.end() ? nullptr : &found->second;
  }
  Error no_such_method(std::string_view path) const;

  // The implementing class of each interface.
  const std::map<std::string, std::string>& implementations() const { return implementations_; }

 private:
  boost::unordered_flat_map<std::string_view, Route, std::hash<std::string_view>> routes_;
  std::map<std::string, std::string> implementations_;
};

}  // namespace roost
