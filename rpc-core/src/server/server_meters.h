#pragma once

#include <map>
#include <string>
#include <vector>

#include "metrics/meter.h"

namespace roost {

// What a server counts of each method. It is filled before the server starts, and its names must outlive it.
class ServerMeters {
 public:
  // One meter for each loop. An empty `method` stands for all of the interface's. One that is not
  // `registered` is shown only once it has been called.
  Meter* add(std::string_view interface, std::string_view method, bool registered, std::size_t loops);

  void write(MetricSheet& sheet) const;
  // Of those that are registered.
  std::map<std::string, Meter::Reading> by_interface() const;

 private:
  struct Entry {
    std::string_view interface;
    std::string_view method;
    bool registered;
    std::vector<Meter> meters;
  };

  std::vector<Entry> entries_;
};

}  // namespace roost
