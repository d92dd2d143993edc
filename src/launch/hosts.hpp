// Lists of hosts as people write them, and the PEs that go to each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isomem::launch {

struct Host {
    std::string name;
    int slots;
};

/// Reads the value of --host. Fails, with the cure, on what it cannot use.
std::vector<Host> parse_host_list(std::string_view list);

/// Reads a host file of Open MPI, MPICH, Slurm, PBS, LSF or Grid Engine.
std::vector<Host> read_host_file(const std::string& path);

/// Each host that gets PEs, once, with their number as its slots. The slots are filled in order,
/// and again as often as needed.
std::vector<Host> place(const std::vector<Host>& hosts, int pes);

}  // namespace isomem::launch
