#include "io/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace roost {

std::optional<unsigned> cpu_quota(const std::filesystem::path& cgroup) {
  long quota = 0;
  long period = 0;
  if (std::ifstream version2(cgroup / "cpu.max"); version2) {
    version2 >> quota >> period;
  } else {
    std::ifstream(cgroup / "cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream(cgroup / "cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>((quota + period - 1) / period);
}

unsigned usable_cores() {
  cpu_set_t allowed{};
  const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                         : sysconf(_SC_NPROCESSORS_ONLN);
  return std::min(static_cast<unsigned>(std::max(cores, 1L)), cpu_quota().value_or(~0U));
}

bool polling_can_help() { return sysconf(_SC_NPROCESSORS_ONLN) > 1 && cpu_quota() != 1U; }

}  // namespace roost
