// Finds the cluster's launcher, to which oshrun hands a job of several hosts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isomem::tools {

struct InstalledLauncher {
    enum class Kind { slurm, open_mpi_4, prrte, hydra };

    Kind kind;
    std::string program;
    std::vector<std::string> options;  ///< the user's own

    /// The one that ISOMEM_LAUNCH_WITH names, or else the first on PATH that the PEs can talk
    /// to. Fails, with the cure, if there is none.
    static InstalledLauncher find(bool in_slurm_allocation);

    /// For srun: the best value of --mpi that it offers.
    [[nodiscard]] std::string best_slurm_protocol() const;
};

/// The word as a shell must be given it.
std::string shell_quoted(std::string_view word);

}  // namespace isomem::tools
