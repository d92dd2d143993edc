#include "world/plan.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapping.hpp"
#include "base/random.hpp"
#include "core/control.hpp"
#include "core/schedule.hpp"
#include "memory/poison.hpp"
#include "net/crypto.hpp"
#include "transport/shm/shm_transport.hpp"
#include "transport/verbs/ports.hpp"

namespace isomem {
namespace {

/// Changes with anything that PEs lay out in shared memory or send to each other.
constexpr std::uint32_t protocol_version = 4;

constexpr std::size_t heap_unit = 2 * mib;
constexpr std::size_t fewest_teams = 48;

/// How the job is laid out. Launchers do not pass every PE the settings, so PE 0's hold.
struct Terms {
    std::int32_t pes_per_node;               // 0 for all on the machine
    std::array<std::uint8_t, 4> transports;  // shm, tcp, reorder (2 if it holds back) and verbs
    std::uint32_t peer_timeout;              // in milliseconds
    AtomicsBy verbs_atomics;
    std::uint32_t wait_limit;              // in milliseconds
    std::array<std::uint8_t, 4> switches;  // those of Insight

    static Terms of(const Settings& settings) {
        const Transports allowed = settings.transports.value_or(Transports{});
        const Insight& insight = settings.insight;
        const auto reorder = static_cast<std::uint8_t>(allowed.holds_back ? 2 : allowed.reorder);
        return {settings.pes_per_node.value_or(0),
                {allowed.shm, allowed.tcp, reorder, allowed.verbs},
                static_cast<std::uint32_t>(settings.peer_timeout.count()),
                settings.verbs_atomics.value_or(AtomicsBy::automatic),
                static_cast<std::uint32_t>(insight.timeout.count()),
                {insight.checks, insight.counts, insight.traces,
                 insight.checks || has_address_sanitizer()}};
    }
    [[nodiscard]] Transports allowed() const {
        return {transports[0] != 0, transports[1] != 0, transports[2] != 0, transports[3] != 0,
                transports[2] == 2};
    }
    [[nodiscard]] Insight insight(std::chrono::milliseconds own_limit) const {
        return {own_limit.count() != 0 ? own_limit : std::chrono::milliseconds(wait_limit),
                switches[0] != 0, switches[1] != 0, switches[2] != 0, switches[3] != 0};
    }
    [[nodiscard]] int most_pes_on_node() const {
        return !allowed().shm ? 1 : pes_per_node > 0 ? pes_per_node : INT32_MAX;
    }
};

struct Introduction {
    std::uint32_t version;
    std::int32_t first_cpu;
    std::uint64_t heap_capacity;
    std::uint32_t team_areas;
    Locality locality;
    Terms terms;
    std::uint64_t lacks_rdma;  // only PE 0 looks
    net::Key key;
    std::uint64_t name;
};

void require_same_version(const Introduction& other, int pe) {
    if (other.version == protocol_version) return;
    fail(Fault::mismatch, "PE ", pe, " speaks protocol ", other.version, " and this PE ",
         protocol_version, "; link all with the same Isomem");
}

void require_same_terms(const Settings& settings, const Terms& first) {
    const Terms own = Terms::of(settings);
    const auto refuse = [](const char* name) {
        fail(Fault::mismatch, name, " is not the same here as on PE 0; give all PEs one value");
    };
    if (settings.transports && own.transports != first.transports) {
        refuse("ISOMEM_TRANSPORTS, ISOMEM_REORDER or attr.transports");
    }
    if (settings.verbs_atomics && own.verbs_atomics != first.verbs_atomics) {
        refuse("ISOMEM_VERBS_ATOMICS");
    }
    if (settings.pes_per_node && own.pes_per_node != first.pes_per_node) {
        refuse("ISOMEM_PES_PER_NODE");
    }
}

void require_room(const Nodes& nodes, const Transports& allowed) {
    if (nodes.are_several() && !allowed.has_network()) {
        fail(Fault::setting,
             "the job has several nodes, but ISOMEM_TRANSPORTS or attr.transports allows only shm; "
             "add tcp or verbs");
    }
    if (nodes.local_pes().size() > most_pes_on_a_node) {
        fail(Fault::exhausted, nodes.local_pes().size(), " PEs are on this machine, and ",
             most_pes_on_a_node, " at most can share memory; set ISOMEM_PES_PER_NODE");
    }
}

/// Spares a job on machines without RDMA the vote on its network.
bool lacks_rdma(const Bootstrap& bootstrap, const Settings& settings) {
    const Terms terms = Terms::of(settings);
    const Transports allowed = terms.allowed();
    if (bootstrap.rank() != 0 || !allowed.verbs || !allowed.tcp) return false;
    if (!Nodes(bootstrap, terms.most_pes_on_node()).are_several()) return false;
    try {
        verbs::survey_ports();
        return false;
    } catch (const Error& error) {
        log(settings.verbs_devices.empty() ? LogLevel::info : LogLevel::warn,
            text("the job uses TCP and not verbs, since for PE 0 ", error.what()));
        return true;
    }
}

int pes_for_each(const CpuList& cpus, std::size_t pes) {
    return static_cast<int>(divide_up(pes, std::max<std::size_t>(cpus.size(), 1)));
}

/// Nearly the most address space to be had, up to `wanted`. Trying covers every cause of a
/// shortage alike: `ulimit -v`, valgrind, a sanitizer, a CPU with short addresses.
std::size_t obtainable(std::size_t wanted) {
    while (wanted > mib && !Mapping::try_reserve(wanted)) wanted -= wanted / 16;
    return wanted;
}

/// Every PE maps the heap and the control region of all on its node, so they share what there is.
void divide_address_space(Introduction& own, const Settings& settings, std::size_t memory,
                          std::size_t count) {
    const std::size_t usable = std::min(memory, settings.heap_cap.value_or(memory));
    // The excess keeps fragmentation and alignment from costing any of what is usable.
    const std::size_t ideal_heap = std::clamp(memory_file_limit(), heap_unit, 2 * usable + 4 * gib);
    const std::size_t fixed = shm_transport_overhead(count);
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
        fail(Fault::exhausted, count, " PEs need ", ByteSize{2 * count * (overhead + heap_unit)},
             " of address space in each process, but only ", ByteSize{supply * count},
             " is left; raise `ulimit -v` or use fewer PEs");
    }
    own.team_areas = static_cast<std::uint32_t>(areas);
    own.heap_capacity = round_down(std::min(ideal_heap, taken - overhead), heap_unit);
}

}  // namespace

Plan Plan::agree(Bootstrap& bootstrap, const Settings& settings, std::optional<Locality> locality,
                 std::size_t heap_capacity) {
    const Terms terms = Terms::of(settings);
    // If PE 0's terms differ, they can only make the node smaller.
    const std::size_t neighbours =
        std::min(Nodes(bootstrap, terms.most_pes_on_node()).local_pes().size(), most_pes_on_a_node);
    const CpuList cpus = allowed_cpus();
    // Looking is slow, and pointless for a PE that may run anywhere or a node too small for trees.
    if (!locality && neighbours > Schedule::group_size &&
        std::ssize(cpus) < sysconf(_SC_NPROCESSORS_ONLN)) {
        locality = current_locality();
    }
    const MemoryLimit memory = memory_limit();
    Introduction own{protocol_version,
                     cpus.empty() ? -1 : cpus.front(),
                     heap_capacity,
                     reserved_areas + fewest_teams,
                     locality.value_or(Locality{}),
                     terms,
                     lacks_rdma(bootstrap, settings),
                     bootstrap.rank() == 0 ? net::random_key() : net::Key{},
                     random_word()};
    if (heap_capacity == 0) divide_address_space(own, settings, memory.bytes, neighbours);

    const auto introductions = bootstrap.share(own);
    const Introduction first = introductions.of(0);
    require_same_version(first, 0);
    require_same_terms(settings, first.terms);
    Plan plan{Nodes(bootstrap, first.terms.most_pes_on_node()),
              first.key,
              first.name,
              first.terms.allowed(),
              first.terms.verbs_atomics,
              setting::isomem_peer_timeout.find()
                  ? settings.peer_timeout
                  : std::chrono::milliseconds(first.terms.peer_timeout),
              own.heap_capacity,
              0,
              own.team_areas,
              memory,
              1,
              {},
              first.terms.insight(settings.insight.timeout)};
    require_room(plan.nodes, plan.transports);
    if (first.lacks_rdma != 0) plan.transports.verbs = false;

    const std::vector<int>& local_pes = plan.nodes.local_pes();
    std::size_t rivals = 0;
    for (const Introduction& each : introductions.of(local_pes)) {
        require_same_version(each, local_pes[plan.localities.size()]);
        plan.heap_capacity = std::min<std::size_t>(plan.heap_capacity, each.heap_capacity);
        plan.team_areas = std::min<std::size_t>(plan.team_areas, each.team_areas);
        plan.localities.push_back(each.locality);
        rivals += std::ranges::binary_search(cpus, each.first_cpu) ? 1 : 0;
    }
    plan.pes_per_cpu = pes_for_each(cpus, rivals);
    // The PEs of other pretend nodes want the same CPUs, and are taken to be spread evenly.
    if (const auto all = static_cast<std::size_t>(plan.nodes.pes_on_machine());
        all > local_pes.size()) {
        plan.pes_per_cpu = std::max(plan.pes_per_cpu, pes_for_each(job_cpus(), all));
    }
    plan.heap_alignment = plan.heap_capacity >= 4 * gib ? gib : heap_unit;
    return plan;
}

}  // namespace isomem
