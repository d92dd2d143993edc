#include "base/topology.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"

#ifdef HAVE_HWLOC
#include <hwloc.h>
#include <hwloc/linux.h>
#endif

namespace isomem {
namespace {

/// One cpu_set_t holds 1,024 CPUs, and Linux can be built for 8,192.
using CpuMask = std::array<cpu_set_t, 8>;
constexpr int max_cpus = 8 * sizeof(CpuMask);

}  // namespace

CpuList allowed_cpus() {
    CpuMask mask{};
    if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
        fail_with_errno("cannot read which CPUs are allowed");
    }
    CpuList cpus;
    for (int cpu = 0; cpu < max_cpus; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
    }
    return cpus;
}

CpuList job_cpus() {
    const auto found = setting::isomem_job_cpus.find();
    const std::string list = found ? std::string(found->value)
                                   : read_file("/sys/devices/system/cpu/online").value_or("");
    CpuList cpus;
    for (const std::string_view range : split(list, ',')) {
        const char* const end = range.data() + range.size();
        std::uint16_t first = 0;
        const auto [dash, problem] = std::from_chars(range.data(), end, first);
        if (problem != std::errc{}) return allowed_cpus();
        std::uint16_t last = first;
        if (dash != end) std::from_chars(dash + 1, end, last);
        for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    }
    return cpus;
}

bool bind_to_cpus(const CpuList& cpus) {
    CpuMask mask{};
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
    return sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

std::string format_cpus(const CpuList& cpus) { return to_text(Ranges{cpus}); }

#ifdef HAVE_HWLOC

namespace {

/// What hwloc finds. If it finds nothing, there are no objects of any type.
class Topology {
public:
    Topology() {
        if (hwloc_topology_init(&handle_) != 0) {
            handle_ = nullptr;
            return;
        }
#if HWLOC_API_VERSION >= 0x20100
        // This back end visits every CPU with the calling thread, and adds nothing that we use.
        hwloc_topology_set_components(handle_, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
        // Indexes must agree between PEs, whatever each one's cgroup allows.
        hwloc_topology_set_flags(handle_, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
        loaded_ = hwloc_topology_load(handle_) == 0;
    }
    Topology(const Topology&) = delete;
    Topology& operator=(const Topology&) = delete;
    ~Topology() {
        if (handle_ != nullptr) hwloc_topology_destroy(handle_);
    }

    [[nodiscard]] std::vector<hwloc_obj_t> objects(hwloc_obj_type_t type) const {
        std::vector<hwloc_obj_t> found;
        const int count = loaded_ ? hwloc_get_nbobjs_by_type(handle_, type) : 0;
        found.reserve(static_cast<std::size_t>(std::max(count, 0)));
        for (int index = 0; index < count; ++index) {
            found.push_back(hwloc_get_obj_by_type(handle_, type, static_cast<unsigned>(index)));
        }
        return found;
    }

    [[nodiscard]] std::vector<hwloc_obj_t> last_level_caches() const {
        for (const auto type :
             {HWLOC_OBJ_L5CACHE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE}) {
            if (auto caches = objects(type); !caches.empty()) return caches;
        }
        return objects(HWLOC_OBJ_L1CACHE);
    }

private:
    hwloc_topology_t handle_ = nullptr;
    bool loaded_ = false;
};

CpuList cpus_within(hwloc_obj_t object, CpuList cpus) {
    std::erase_if(cpus, [&](int cpu) {
        return hwloc_bitmap_isset(object->cpuset, static_cast<unsigned>(cpu)) == 0;
    });
    return cpus;
}

std::int32_t index_of_holder(const std::vector<hwloc_obj_t>& objects, const CpuList& cpus) {
    for (hwloc_obj_t object : objects) {
        if (cpus_within(object, cpus) == cpus) {
            return static_cast<std::int32_t>(object->logical_index);
        }
    }
    return -1;
}

hwloc_obj_type_t type_of(CpuGroup group) {
    switch (group) {
        case CpuGroup::hardware_thread: return HWLOC_OBJ_PU;
        case CpuGroup::core: return HWLOC_OBJ_CORE;
        case CpuGroup::l1_cache: return HWLOC_OBJ_L1CACHE;
        case CpuGroup::l2_cache: return HWLOC_OBJ_L2CACHE;
        case CpuGroup::l3_cache: return HWLOC_OBJ_L3CACHE;
        case CpuGroup::numa_node: return HWLOC_OBJ_NUMANODE;
        case CpuGroup::package: break;
    }
    return HWLOC_OBJ_PACKAGE;
}

}  // namespace

Locality current_locality() {
    const Topology topology;
    const CpuList cpus = allowed_cpus();
    return {.package = index_of_holder(topology.objects(HWLOC_OBJ_PACKAGE), cpus),
            .numa_node = index_of_holder(topology.objects(HWLOC_OBJ_NUMANODE), cpus),
            .cache = index_of_holder(topology.last_level_caches(), cpus)};
}

CpuList cpus_near_device(const std::string& folder) {
    const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> mask(hwloc_bitmap_alloc(),
                                                                         hwloc_bitmap_free);
    const std::string path = folder + "/device/local_cpus";
    CpuList cpus;
    if (!mask || hwloc_linux_read_path_as_cpumask(path.c_str(), mask.get()) != 0) return cpus;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(mask.get(), cpu)) >= 0;) cpus.push_back(cpu);
    return cpus;
}

std::string describe_topology() {
    const Topology topology;
    const auto counted = [&](hwloc_obj_type_t type, const char* noun) {
        const std::size_t count = topology.objects(type).size();
        return text(count, " ", noun, count == 1 ? "" : "s");
    };
    return text(counted(HWLOC_OBJ_PACKAGE, "package"), ", ",
                counted(HWLOC_OBJ_NUMANODE, "NUMA node"), ", ", counted(HWLOC_OBJ_CORE, "core"),
                ", ", counted(HWLOC_OBJ_PU, "CPU"));
}

std::vector<CpuList> allowed_cpus_by(CpuGroup group) {
    const Topology topology;
    const CpuList allowed = allowed_cpus();
    std::vector<CpuList> groups;
    for (hwloc_obj_t object : topology.objects(type_of(group))) {
        CpuList cpus = cpus_within(object, allowed);
        if (!cpus.empty()) groups.push_back(std::move(cpus));
    }
    return groups;
}

#else

Locality current_locality() { return {}; }

CpuList cpus_near_device(const std::string& /*folder*/) { return {}; }

std::string describe_topology() { return "unknown without hwloc"; }

std::vector<CpuList> allowed_cpus_by(CpuGroup /*group*/) { return {}; }

#endif

}  // namespace isomem
