// The transport between PEs on one machine: each maps the others' memory files.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"
#include "transport/transport.hpp"

namespace isomem {

std::unique_ptr<Transport> make_shm_transport(Bootstrap& bootstrap);

/// The address space that the transport itself takes in a process, for each PE on the machine.
std::size_t shm_transport_overhead(int pes);

}  // namespace isomem
