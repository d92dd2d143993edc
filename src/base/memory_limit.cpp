#include "base/memory_limit.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "base/text.hpp"

namespace isomem {
namespace {

bool lists_memory(std::string_view controllers) {
    return std::ranges::count(split(controllers, ','), "memory") != 0;
}

/// Lines read "id:controllers:path", and version 2 lists no controllers.
std::optional<std::string_view> own_cgroup(std::string_view cgroups, bool version2) {
    for (const std::string_view line : split(cgroups, '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() >= 3 && (version2 ? fields[1].empty() : lists_memory(fields[1]))) {
            return line.substr(fields[0].size() + fields[1].size() + 2);
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> read_limit(const std::string& path) {
    const std::string value = read_file(path).value_or("");
    std::size_t bytes = 0;
    const auto parsed = std::from_chars(value.data(), value.data() + value.size(), bytes);
    return parsed.ec == std::errc{} ? std::optional(bytes) : std::nullopt;
}

}  // namespace

std::optional<std::size_t> cgroup_memory_limit(std::string_view cgroups, std::string_view mounts) {
    std::optional<std::size_t> tightest;
    for (const std::string_view line : split(mounts, '\n')) {
        // "id parent device root mount-point options [tags...] - type source super-options"
        const auto fields = split(line, ' ');
        if (fields.size() < 10) continue;
        const std::string_view type = fields[fields.size() - 3];
        const bool version2 = type == "cgroup2";
        if (!version2 && !(type == "cgroup" && lists_memory(fields.back()))) continue;

        std::string_view path = own_cgroup(cgroups, version2).value_or("");
        const std::string_view root = fields[3] == "/" ? "" : fields[3];
        if (path.empty() || !path.starts_with(root)) continue;
        for (path.remove_prefix(root.size());; path = path.substr(0, path.rfind('/'))) {
            const auto limit = read_limit(
                text(fields[4], path, version2 ? "/memory.max" : "/memory.limit_in_bytes"));
            if (limit && (!tightest || *limit < *tightest)) tightest = limit;
            if (!path.starts_with('/')) break;
        }
    }
    return tightest;
}

MemoryLimit memory_limit() {
    const std::size_t machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_size();
    const auto cgroup = cgroup_memory_limit(read_file("/proc/self/cgroup").value_or(""),
                                            read_file("/proc/self/mountinfo").value_or(""));
    if (cgroup && *cgroup < machine) return {*cgroup, "the cgroup's memory limit"};
    return {machine, "the machine's memory"};
}

}  // namespace isomem
