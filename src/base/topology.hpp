// The machine's CPUs and how they are grouped. This is the only user of hwloc.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace isomem {

/// CPUs by the kernel's numbers, in ascending order.
using CpuList = std::vector<int>;

#ifdef HAVE_HWLOC
inline constexpr bool has_hwloc = true;
#else
inline constexpr bool has_hwloc = false;
#endif

/// Those on which the calling thread may run.
CpuList allowed_cpus();

/// Those that the job's PEs on this machine share: what oshrun had, or else all.
CpuList job_cpus();

/// Restricts the calling thread to these CPUs. False if the kernel refuses.
bool bind_to_cpus(const CpuList& cpus);

/// In the kernel's list form, such as "0-3,8".
std::string format_cpus(const CpuList& cpus);

/// Logical indexes of the parts of the machine that hold all of a thread's allowed CPUs.
/// Each is -1 where no one part does, and without hwloc.
struct Locality {
    std::int32_t package = -1;
    std::int32_t numa_node = -1;
    std::int32_t cache = -1;  ///< of the last level
};

/// The calling thread's. It takes some milliseconds, most of them for hwloc's plug-ins.
Locality current_locality();

/// The CPUs nearest to the device that has this folder in sysfs. Empty if that is not known.
CpuList cpus_near_device(const std::string& folder);

/// One line for people.
std::string describe_topology();

enum class CpuGroup { hardware_thread, core, l1_cache, l2_cache, l3_cache, numa_node, package };

/// The allowed CPUs of each such group that has any, with neighbours next to each other.
/// Empty if the machine has no such groups, and without hwloc.
std::vector<CpuList> allowed_cpus_by(CpuGroup group);

}  // namespace isomem
