// oshinfo: prints the version, what was built in, what this machine offers, and every setting.
#include <cstdio>
#include <string_view>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/memory_limit.hpp"
#include "base/settings.hpp"
#include "base/topology.hpp"
#include "base/version.hpp"
#include "device/cuda/cuda_device.hpp"
#include "kernels/reduce.hpp"
#include "launch/protocol.hpp"
#include "transport/verbs/memlock.hpp"
#include "transport/verbs/ports.hpp"

namespace {

using namespace isomem;

constexpr const char* usage =
    "usage: oshinfo [--version | --help]\n"
    "Prints Isomem's version, what was built in, what it finds here, and every setting.\n";

#ifdef __clang__
constexpr const char* compiler = __VERSION__;
#else
constexpr const char* compiler = "GCC " __VERSION__;
#endif

constexpr const char* binding = has_hwloc ? "hwloc" : "none (built without hwloc)";

#ifdef HAVE_PMIX
constexpr const char* pmix = "PMIx (Open MPI's mpirun, prterun, srun --mpi=pmix)";
#else
constexpr const char* pmix = "no PMIx (built without it)";
#endif

#ifdef HAVE_VERBS
constexpr const char* transports = "shared memory, verbs (InfiniBand and RoCE), TCP";
#else
constexpr const char* transports = "shared memory, TCP";
#endif

#ifdef HAVE_CUDA
constexpr const char* devices = "the host, CUDA (experimental)";
#else
constexpr const char* devices = "the host";
#endif

constexpr const char* next_line = "\n               ";

std::string describe_device() {
    try {
        const std::optional<DeviceKind> kind = Settings::from_environment().device;
        if (kind == DeviceKind::host) return "the host, as ISOMEM_DEVICE asks";
        if (const auto reason = why_no_gpu())
            return text(kind ? "none: ISOMEM_DEVICE is cuda, but " : "the host, since ", *reason);
        std::string lines = "CUDA: the GPU that is current, or else one by the PE's rank here";
        for (const std::string& gpu : describe_gpus()) lines += text(next_line, gpu);
        return lines;
    } catch (const Error& error) {
        return text("none: ", error.what());
    }
}

/// What the first PE of this machine would take, or one PE for each device that is named, and what
/// is wrong with the other ports.
std::string describe_rdma() {
    try {
        const Settings settings = Settings::from_environment();
        const std::vector<verbs::Port> ports = verbs::survey_ports();
        verbs::Wish wish{settings.verbs_devices, settings.net_interfaces, 0, allowed_cpus()};
        std::string lines = describe(choose_port(ports, wish));
        while (++wish.local_rank < std::ssize(wish.devices)) {
            lines += text(next_line, describe(choose_port(ports, wish)));
        }
        for (const verbs::Port& port : ports) {
            lines += text(
                next_line, port.name(), " ",
                port.defect.empty() ? text("is active at ", port.gigabits, " Gb/s") : port.defect);
            if (!port.near_cpus.empty()) lines += text(", near CPUs ", format_cpus(port.near_cpus));
        }
        const auto limit = verbs::memlock_limit();
        if (!limit) return lines;
        return text(lines, next_line, "the memlock limit is ", ByteSize{*limit},
                    ", and a job whose heap may not fit in that uses TCP; raise `ulimit -l`");
    } catch (const Error& error) {
        return text("none, so nodes talk over TCP: ", error.what());
    }
}

std::string report() {
    const MemoryLimit memory = memory_limit();
    return text(version_line,
                "\n\nBuilt in:"
                "\n  transports:  ",
                transports, "\n  launchers:   oshrun, for up to ", launch::max_pes,
                " PEs on one machine"
                "\n               PMI-1 (MPICH's mpiexec, srun --mpi=pmi2)"
                "\n               ",
                pmix, "\n  devices:     ", devices, "\n  binding:     ", binding,
                "\n  compiler:    ", compiler,
                "\n\nThis machine:"
                "\n  topology:    ",
                describe_topology(), "\n  usable CPUs: ", format_cpus(allowed_cpus()),
                "\n  reductions:  ", name_of(best_instruction_set()),
                "\n  heap limit:  ", ByteSize{memory.bytes}, " for each PE, by ", memory.source,
                "\n  RDMA:        ", describe_rdma(), "\n  device:      ", describe_device(),
                "\n\nSettings:\n", describe_settings());
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string_view option = argc > 1 ? argv[1] : "";
    if (option == "-h" || option == "--help") {
        std::fputs(usage, stdout);
    } else if (option == "-V" || option == "--version") {
        std::puts(version_line);
    } else if (argc > 1) {
        fail(Fault::setting, "oshinfo has no option ", Quoted{option}, "; see oshinfo --help");
    } else {
        std::fputs(report().c_str(), stdout);
        std::fflush(stdout);
        for (const std::string& warning : misspelt_settings()) log(LogLevel::warn, warning);
        Settings::from_environment();  // fails on a value that a job would refuse
    }
    return 0;
} catch (const std::exception& error) {
    log(LogLevel::fatal, error.what());
    return 1;
}
