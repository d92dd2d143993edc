// Shares the launcher's one PMI-1 socket with an MPI library in the same process.
//
// The launcher takes one init and one finalize from a process, and cannot tell whose request is
// whose. So Isomem moves the socket away and puts another in its place, behind which a helper
// thread answers MPI's init and finalize itself and passes the rest on.
#pragma once

#include <memory>
#include <string>

#include "bootstrap/pmi_socket.hpp"

namespace isomem {

enum class MpiStage { unstarted, running, finalized };

/// Asks the MPI library of this process, if there is one.
MpiStage mpi_stage();

/// Takes over the descriptor with this number. Programs that the process runs do not inherit it.
void relay_for_mpi(int number, std::shared_ptr<PmiSocket> launcher);

}  // namespace isomem
