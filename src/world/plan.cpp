#include "world/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "core/control.hpp"
#include "core/schedule.hpp"
#include "transport/shm/shm_transport.hpp"

namespace isomem {
namespace {

/// Changes with anything that PEs lay out in shared memory or send to each other.
constexpr std::uint32_t protocol_version = 1;

constexpr std::size_t heap_unit = 2 * mib;
constexpr std::size_t fewest_teams = 48;

struct Introduction {
    std::uint32_t version;
    std::int32_t first_cpu;
    std::uint64_t program;
    std::uint64_t heap_capacity;
    std::uint32_t team_areas;
    Locality locality;
};

/// Nearly the most address space to be had, up to `wanted`. Trying covers every cause of a
/// shortage alike: `ulimit -v`, valgrind, a sanitizer, a CPU with short addresses.
std::size_t obtainable(std::size_t wanted) {
    while (wanted > mib && !Mapping::try_reserve(wanted)) wanted -= wanted / 16;
    return wanted;
}

/// Every PE maps the heap and the control region of every other, so they share what there is.
void divide_address_space(Introduction& own, const Settings& settings, std::size_t memory,
                          int pes) {
    const auto count = static_cast<std::size_t>(pes);
    const std::size_t usable = std::min(memory, settings.heap_cap.value_or(memory));
    // The excess keeps fragmentation and alignment from costing any of what is usable.
    const std::size_t ideal_heap = std::clamp(memory_file_limit(), heap_unit, 2 * usable + 4 * gib);
    const std::size_t fixed = shm_transport_overhead(pes);
    const std::size_t ideal =
        ideal_heap + Control::size_with(Plan::reserved_areas + Plan::most_teams);

    // The program keeps half of a short supply, unless it has asked for a heap that needs more.
    const std::size_t supply = obtainable(2 * count * (ideal + fixed) + 4 * gib) / count;
    const std::size_t share = supply / 2;
    const std::size_t affordable = std::min(share / 8, memory_file_limit()) / sizeof(TeamArea);
    const std::size_t areas = std::clamp(affordable, Plan::reserved_areas + fewest_teams,
                                         Plan::reserved_areas + Plan::most_teams);
    const std::size_t overhead = fixed + Control::size_with(areas);
    const std::size_t asked = settings.heap_cap ? usable + overhead + 2 * heap_unit : 0;
    const std::size_t taken = std::clamp(asked, share, supply - supply / 16);
    if (taken < overhead + heap_unit) {
        fail(Fault::exhausted, pes, " PEs need ", ByteSize{2 * count * (overhead + heap_unit)},
             " of address space in each process, but only ", ByteSize{supply * count},
             " is left; raise `ulimit -v` or use fewer PEs");
    }
    own.team_areas = static_cast<std::uint32_t>(areas);
    own.heap_capacity = round_down(std::min(ideal_heap, taken - overhead), heap_unit);
}

}  // namespace

Plan Plan::agree(Bootstrap& bootstrap, const Settings& settings, std::uint64_t program,
                 std::optional<Locality> locality, std::size_t heap_capacity) {
    const CpuList cpus = allowed_cpus();
    // Looking is slow, and pointless for a PE that may run anywhere or a job too small for trees.
    if (!locality && bootstrap.size() > Schedule::group_size &&
        std::ssize(cpus) < sysconf(_SC_NPROCESSORS_ONLN)) {
        locality = current_locality();
    }
    const MemoryLimit memory = memory_limit();
    Introduction own{
        protocol_version, cpus.empty() ? -1 : cpus.front(), program,
        heap_capacity,    reserved_areas + fewest_teams,    locality.value_or(Locality{})};
    if (heap_capacity == 0) divide_address_space(own, settings, memory.bytes, bootstrap.size());

    Plan plan{own.heap_capacity, 0, own.team_areas, memory, 1, {}, {}};
    std::size_t rivals = 0;
    std::vector<int> all(static_cast<std::size_t>(bootstrap.size()));
    std::iota(all.begin(), all.end(), 0);
    for (const Introduction& each : bootstrap.share(own).of(all)) {
        if (each.version != protocol_version) {
            fail(Fault::mismatch, "PE ", plan.programs.size(), " speaks protocol ", each.version,
                 " and this PE ", protocol_version, "; link all with the same Isomem");
        }
        plan.heap_capacity = std::min<std::size_t>(plan.heap_capacity, each.heap_capacity);
        plan.team_areas = std::min<std::size_t>(plan.team_areas, each.team_areas);
        plan.localities.push_back(each.locality);
        plan.programs.push_back(each.program);
        rivals += std::ranges::binary_search(cpus, each.first_cpu) ? 1 : 0;
    }
    plan.pes_per_cpu = static_cast<int>(divide_up(rivals, std::max<std::size_t>(cpus.size(), 1)));
    plan.heap_alignment = plan.heap_capacity >= 4 * gib ? gib : heap_unit;
    return plan;
}

}  // namespace isomem
