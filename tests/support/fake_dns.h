#pragma once

#include <string>
#include <vector>

namespace roost::test {

// Names that end in ".test" resolve, for every library in this process, only as they are set here.
void set_host(const std::string& name, std::vector<std::string> addresses);

// Lookups of the name block until this is called again with `false`.
void stall_host(const std::string& name, bool stalled);

}  // namespace roost::test
