#include "tools/hand_over.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"
#include "launch/environment.hpp"
#include "net/address.hpp"
#include "tools/installed_launcher.hpp"
#include "tools/stand_by.hpp"

namespace isomem::tools {
namespace {

using Kind = InstalledLauncher::Kind;
using Words = std::vector<std::string>;
using launch::Binding;
using launch::Host;
using launch::number_in;
using launch::variable;

void append(Words& words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
}

int allocated_nodes() { return number_in("SLURM_JOB_NUM_NODES"); }

/// The number of salloc's own step fits no int.
bool is_in_step() { return number_in("SLURM_STEP_ID") >= 0; }

/// A task or a PE has been given its place already. A shell from `srun --pty` has not.
bool is_placed() {
    return setting::isomem_npes.is_set() || (is_in_step() && variable("SLURM_PTY_PORT").empty());
}

/// What each launcher calls a level of binding.
struct Level {
    const char* mpi;
    const char* slurm;
};

Level level_of(CpuGroup group, Kind kind) {
    switch (group) {
        case CpuGroup::hardware_thread: return {"hwthread", "threads"};
        case CpuGroup::core: return {"core", "cores"};
        case CpuGroup::l1_cache: return {"l1cache", "cores"};
        case CpuGroup::l2_cache: return {"l2cache", "cores"};
        case CpuGroup::l3_cache: return {"l3cache", "sockets"};
        case CpuGroup::numa_node: return {"numa", "ldoms"};
        default: return {kind == Kind::prrte ? "package" : "socket", "sockets"};
    }
}

std::string with_slots(const std::vector<Host>& hosts) {
    std::string list;
    for (const Host& host : hosts) add_to_list(list, ",", host.name, ":", host.slots);
    return list;
}

/// Open MPI passes on only the variables that it is told to.
std::set<std::string> exported_names(const OshrunOptions& options) {
    std::set<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string name(split(*entry, '=').front());
        if (name.starts_with("SHMEM_") || name.starts_with("SMA_") || name.starts_with("ISOMEM_") ||
            name == "PATH" || name == "LD_LIBRARY_PATH" || name == "PYTHONPATH" ||
            std::ranges::count(options.variables, name, &OshrunOptions::Variable::name) != 0) {
            names.insert(name);
        }
    }
    return names;
}

Words for_open_mpi(const OshrunOptions& options, Kind kind) {
    Words words;
    if (options.allows_root) words.emplace_back("--allow-run-as-root");
    if (!options.hosts.empty()) append(words, {"--host", with_slots(options.hosts)});
    const bool binds = options.binding.kind == Binding::Kind::one_group;
    const char* const level = level_of(options.binding.group, kind).mpi;
    const bool by_threads = binds && options.binding.group == CpuGroup::hardware_thread;
    if (by_threads && kind == Kind::open_mpi_4) words.emplace_back("--use-hwthread-cpus");
    append(words, {"--map-by",
                   text(binds ? level : "slot", by_threads && kind == Kind::prrte ? ":hwtcpus" : "",
                        options.oversubscribes ? ":oversubscribe" : ""),
                   "--bind-to", binds ? text(level, ":overload-allowed") : "none"});
    append(words, {"--rank-by", "slot"});
    if (options.report_bindings) {
        append(words,
               kind == Kind::prrte ? Words{"--display", "bind"} : Words{"--report-bindings"});
    }
    for (const std::string& name : exported_names(options)) append(words, {"-x", name});
    return words;
}

Words for_hydra(const OshrunOptions& options) {
    Words words{"-genvall"};
    if (!options.hosts.empty()) append(words, {"-hosts", with_slots(options.hosts)});
    if (options.binding.kind == Binding::Kind::one_group) {
        append(words, {"-bind-to", level_of(options.binding.group, Kind::hydra).mpi});
    }
    if (options.report_bindings) setenv("HYDRA_TOPO_DEBUG", "1", 1);
    return words;
}

/// On its command line srun needs a name for each PE, and a large job's would not fit. The file is
/// in memory, and stays open for srun to inherit.
std::string slurm_host_file(const std::vector<Host>& hosts) {
    std::string lines;
    for (const Host& host : hosts) lines += text(host.name, "*", host.slots, "\n");
    Descriptor file = Descriptor::checked(memfd_create("hosts", 0), "list the hosts for srun");
    if (!write_all(file.get(), lines) || fcntl(file.get(), F_SETFD, 0) != 0) {
        fail_with_errno("cannot list the hosts for srun");
    }
    return text("/proc/self/fd/", file.release());
}

Words for_slurm(const OshrunOptions& options, const InstalledLauncher& srun) {
    Words words{"--export=ALL", "--input=0", "--kill-on-bad-exit=1"};
    const auto names_protocol = [](const std::string& word) { return word.starts_with("--mpi"); };
    if (!variable("SLURM_MPI_TYPE").starts_with("pmi") &&
        std::ranges::none_of(srun.options, names_protocol)) {
        words.push_back("--mpi=" + srun.best_slurm_protocol());
    }
    if (!options.hosts.empty()) {
        append(words, {"--distribution=arbitrary", "--nodelist=" + slurm_host_file(options.hosts)});
    }
    const int nodes = options.hosts.empty() ? std::min(options.pes, allocated_nodes())
                                            : static_cast<int>(options.hosts.size());
    words.push_back(text("--nodes=", nodes));
    if (is_in_step()) words.emplace_back("--overlap");
    if (options.oversubscribes) words.emplace_back("--overcommit");

    std::string binding = options.report_bindings ? "verbose," : "";
    if (options.binding.kind == Binding::Kind::none) binding += "none,";
    if (options.binding.kind == Binding::Kind::one_group) {
        binding += text(level_of(options.binding.group, Kind::slurm).slurm, ",");
    }
    if (!binding.empty()) words.push_back("--cpu-bind=" + binding.substr(0, binding.size() - 1));
    return words;
}

/// The launchers take words such as ":" and "--mca" for their own, even after the program. So a
/// shell gets each word in quotes, and becomes the program. The # keeps them from stripping the
/// last quote of its script.
Words guarded_command(const Words& command, Kind kind) {
    const char* const rank = kind == Kind::slurm   ? "SLURM_PROCID"
                             : kind == Kind::hydra ? "PMI_RANK"
                                                   : "PMIX_RANK";
    Words words{"/bin/sh", "-c", text("export ISOMEM_PE=$", rank, " && eval exec \"$@\" #"),
                "oshrun"};
    const std::size_t first = words.size();
    for (const std::string& word : command) words.push_back(shell_quoted(word));

    const std::string& program = command.front();
    const auto holds_it = [&](std::string_view folder) {
        return access(text(folder, "/", program).c_str(), X_OK) == 0;
    };
    if (program.find('/') == std::string::npos && holds_it(".") &&
        std::ranges::none_of(split(variable("PATH"), ':'), holds_it)) {
        words[first] = shell_quoted("./" + program);
    }
    return words;
}

}  // namespace

bool needs_other_hosts(const OshrunOptions& options) {
    if (options.hosts.empty()) return allocated_nodes() > 1 && !is_placed();
    return !std::ranges::all_of(options.hosts, net::is_this_machine, &Host::name);
}

void hand_over(const OshrunOptions& options) {
    for (const Host& host : options.hosts) {
        if (host.name.find(':') == std::string::npos) continue;
        fail(Fault::setting, "the launchers take no IPv6 address such as ", Quoted{host.name},
             "; give the host's name");
    }
    const InstalledLauncher launcher = InstalledLauncher::find(allocated_nodes() > 0);
    for (const Host& host : options.hosts) {
        if (launcher.kind == Kind::hydra || host.name.find('@') == std::string::npos) continue;
        fail(Fault::setting, Quoted{launcher.program}, " takes no user in a host such as ",
             Quoted{host.name}, "; give the host alone, and its User in ~/.ssh/config");
    }
    // Those of an outer oshrun would mislead the PEs.
    for (const Setting* outer :
         {&setting::isomem_launcher, &setting::isomem_pe, &setting::isomem_job_cpus}) {
        unsetenv(outer->names[0]);
    }
    setenv(setting::isomem_npes.names[0], text(options.pes).c_str(), 1);
    launch::Overseer overseer(interfaces_of_settings());
    setenv(setting::isomem_overseer.names[0], overseer.address().c_str(), 1);

    Words words{launcher.program, "-n", text(options.pes)};
    append(words, launcher.kind == Kind::slurm   ? for_slurm(options, launcher)
                  : launcher.kind == Kind::hydra ? for_hydra(options)
                                                 : for_open_mpi(options, launcher.kind));
    append(words, launcher.options);
    append(words, guarded_command(options.command, launcher.kind));

    std::string shown = "oshrun: running";
    for (const std::string& word : words) shown += " " + word;
    if (setting::shmem_debug.is_set()) write_all(STDERR_FILENO, shown + "\n");
    stand_by(std::move(words), overseer);
}

}  // namespace isomem::tools
