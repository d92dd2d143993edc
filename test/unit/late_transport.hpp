// A transport that behaves as a network does: it maps no heap, and finishes nothing at once.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"
#include "transport/transport.hpp"

namespace isomem::unit {

/// Each call of progress() carries out one operation, over shared memory.
std::unique_ptr<Transport> make_late_transport(Bootstrap& bootstrap);

}  // namespace isomem::unit
