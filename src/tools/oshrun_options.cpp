#include "tools/oshrun_options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "launch/protocol.hpp"

namespace isomem::tools {
namespace {

using launch::Binding;

/// An option without its dashes, of which Open MPI's users write one or two at will.
struct Option {
    std::string_view name;
    std::optional<std::string_view> value;  ///< if it came in the same word
};

Option split_option(std::string_view word) {
    const bool is_short = !word.starts_with("--");
    word.remove_prefix(is_short ? 1 : 2);
    const std::size_t end = word.find_first_of("=0123456789");
    if (is_short && word.size() > 1 && (word[0] == 'x' || word[0] == 'H') && word[1] != '=') {
        return {word.substr(0, 1), word.substr(1)};
    }
    if (end == std::string_view::npos) return {word, std::nullopt};
    return {word.substr(0, end), word.substr(word[end] == '=' ? end + 1 : end)};
}

[[noreturn]] void refuse_pes(std::string_view written) {
    fail(Fault::setting, "cannot start ", Quoted{written},
         " PEs; give -n a whole number from 1 to ", launch::max_pes, ", or more on several hosts");
}

int parse_pes(std::string_view written) {
    const int pes = parse_number(written).value_or(0);
    if (pes < 1) refuse_pes(written);
    return pes;
}

Binding parse_binding(std::string_view written) {
    static constexpr std::array<std::pair<std::string_view, CpuGroup>, 8> groups{{
        {"hwthread", CpuGroup::hardware_thread},
        {"core", CpuGroup::core},
        {"l1cache", CpuGroup::l1_cache},
        {"l2cache", CpuGroup::l2_cache},
        {"l3cache", CpuGroup::l3_cache},
        {"numa", CpuGroup::numa_node},
        {"package", CpuGroup::package},
        {"socket", CpuGroup::package},
    }};
    // Open MPI's qualifiers, such as :overload-allowed, permit what oshrun never forbids.
    const std::string level = lowered(written.substr(0, written.find(':')));
    if (level == "none") return {Binding::Kind::none};
    if (level == "share") return {Binding::Kind::equal_share};
    for (const auto& [name, group] : groups) {
        if (level == name) return {Binding::Kind::one_group, group};
    }
    fail(Fault::setting, "cannot bind to ", Quoted{written},
         "; give share, none, hwthread, core, l1cache, l2cache, l3cache, numa or package");
}

void add_variable(OshrunOptions& options, std::string_view written) {
    const std::size_t equals = written.find('=');
    if (written.empty() || equals == 0 || written.starts_with('-')) {
        fail(Fault::setting, "cannot export ", Quoted{written}, "; give -x NAME or -x NAME=VALUE");
    }
    options.variables.push_back({std::string(written.substr(0, equals)), std::nullopt});
    if (equals != std::string_view::npos) {
        options.variables.back().value = written.substr(equals + 1);
    }
}

void add_hosts(OshrunOptions& options, const std::vector<launch::Host>& hosts) {
    options.hosts.insert(options.hosts.end(), hosts.begin(), hosts.end());
}

/// Reads the first option, and its value if it has one. Returns the words that are left.
std::span<char* const> read_option(OshrunOptions& options, std::span<char* const> words) {
    const std::string_view word = words.front();
    words = words.subspan(1);
    const Option option = split_option(word);
    const auto is_flag = [&](std::string_view name) {
        return option.name == name && !option.value;
    };
    const auto value = [&]() -> std::string_view {
        if (option.value) return *option.value;
        if (words.empty()) fail(Fault::setting, word, " needs a value; see oshrun --help");
        return std::exchange(words, words.subspan(1)).front();
    };

    if (option.name == "n" || option.name == "np") {
        options.pes = parse_pes(value());
    } else if (option.name == "x") {
        add_variable(options, value());
    } else if (option.name == "bind-to") {
        options.binding = parse_binding(value());
    } else if (option.name == "H" || option.name == "host" || option.name == "hosts") {
        add_hosts(options, launch::parse_host_list(value()));
    } else if (option.name == "f" || option.name == "hostfile" || option.name == "machinefile") {
        add_hosts(options, launch::read_host_file(std::string(value())));
    } else if (is_flag("oversubscribe")) {
        options.oversubscribes = true;
    } else if (is_flag("allow-run-as-root")) {
        options.allows_root = true;
    } else if (is_flag("report-bindings")) {
        options.report_bindings = true;
    } else if (is_flag("h") || is_flag("help")) {
        options.action = OshrunOptions::Action::help;
    } else if (is_flag("V") || is_flag("version")) {
        options.action = OshrunOptions::Action::version;
    } else if (option.name == "map-by" || option.name == "N" || option.name == "npernode") {
        fail(Fault::setting, "oshrun has no ", Quoted{word}, "; give slots, as in --host a:4,b:4");
    } else if (option.name == "mca") {
        fail(Fault::setting, "oshrun has no ", Quoted{word},
             "; leave it out, or for several hosts put it in ISOMEM_LAUNCH_WITH");
    } else {
        fail(Fault::setting, "unknown option ", Quoted{word}, "; see oshrun --help");
    }
    return words;
}

}  // namespace

OshrunOptions OshrunOptions::parse(std::span<char* const> words) {
    OshrunOptions options;
    while (!words.empty() && words.front()[0] == '-') {
        if (std::string_view(words.front()) == "--") {
            words = words.subspan(1);
            break;
        }
        words = read_option(options, words);
        if (options.action != Action::run) return options;
    }
    options.command.assign(words.begin(), words.end());
    if (options.command.empty()) {
        fail(Fault::setting, "no program to run; write, for example, oshrun -n 4 ./a.out");
    }
    if (options.pes == 0) {
        fail(Fault::setting, "the number of PEs is missing; put it before the program, as in ",
             "oshrun -n 4 ", Quoted{options.command.front()});
    }
    options.hosts = launch::place(options.hosts, options.pes);
    return options;
}

void check_fits_one_machine(int pes) {
    if (pes > launch::max_pes) refuse_pes(text(pes));
}

std::string_view oshrun_help() {
    return R"(Usage: oshrun -n PES [OPTION]... PROGRAM [ARGUMENT]...
Run an OpenSHMEM program as a job of PES processes. A job on other hosts, or in
a Slurm allocation of several nodes, is handed to srun, mpirun or mpiexec.

  -n, -np PES          the number of PEs
  -H, --host LIST      the hosts, as in node1,node2 or node1:4,node2:4
  -f, --hostfile FILE  a file of hosts, as Open MPI, MPICH or Slurm write it
  -x NAME[=VALUE]      pass a variable to the PEs; on this machine they get all
  --bind-to LEVEL      share: an equal share of the CPUs for each PE (default)
                       none: leave the PEs unbound
                       hwthread, core, l1cache, l2cache, l3cache, numa,
                       package: one of these for each PE
  --report-bindings    print the CPUs of each PE on standard error
  --oversubscribe, --allow-run-as-root
                       passed to a cluster's launcher, and else not needed
  --                   the next word is the program
  -h, --help           print this help
  -V, --version        print the version

PE 0 reads the standard input. The status is 0 if every PE succeeds, and else
that of the first to fail. See oshrun(1).
)";
}

}  // namespace isomem::tools
