#pragma once

#include <filesystem>
#include <optional>

namespace roost {

// The cores' worth of time that a container's control group allows, rounded up. Empty if unlimited.
std::optional<unsigned> cpu_quota(const std::filesystem::path& cgroup = "/sys/fs/cgroup");

// How many threads of this process can run at once: the smaller of its affinity and its quota.
unsigned usable_cores();

// False on a single core, where a polling thread would hold up the very peer that it waits for.
// A process that is pinned to one core of several can still poll.
bool polling_can_help();

}  // namespace roost
