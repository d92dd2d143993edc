// How much memory this process may use.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace isomem {

struct MemoryLimit {
    std::size_t bytes;
    const char* source;  ///< such as "the machine's memory"
};

/// The smaller of the machine's memory and the cgroup's limit.
MemoryLimit memory_limit();

/// The tightest limit on the way from a cgroup to its root, in version 1 or 2.
/// The arguments are the contents of /proc/self/cgroup and /proc/self/mountinfo.
std::optional<std::size_t> cgroup_memory_limit(std::string_view cgroups, std::string_view mounts);

}  // namespace isomem
