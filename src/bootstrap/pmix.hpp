// The link to a launcher that speaks PMIx: Open MPI's mpirun, prterun and srun --mpi=pmix.
#pragma once

#include <memory>

#include "bootstrap/launcher.hpp"

namespace isomem {

/// Loads libpmix only now, so that other jobs do not pay for it and an MPI's own copy is shared.
/// Fails, with the cure, if it was not built in, cannot be loaded or reaches no launcher.
std::unique_ptr<Launcher> connect_pmix();

}  // namespace isomem
