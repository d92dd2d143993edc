// The link to a launcher that speaks PMI-1: MPICH's mpiexec and srun --mpi=pmi2.
#pragma once

#include <memory>

#include "bootstrap/launcher.hpp"

namespace isomem {

/// Whether a descriptor leads to another process, as PMI_FD does unless it was closed on the way.
bool is_pmi_socket(int number);

std::unique_ptr<Launcher> connect_pmi(int number, int rank, int size);

}  // namespace isomem
