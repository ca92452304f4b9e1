#pragma once

#include <string>
#include <vector>

namespace roost::test {

// Names that end in ".test" resolve, for every library in this process, only as they are set here.
void set_host(const std::string& name, std::vector<std::string> addresses);

}  // namespace roost::test
