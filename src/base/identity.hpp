// Tells the threads of one process from other processes.
#pragma once

#include <cstdint>

namespace isomem {

/// Equal in the threads of one process only, even across PID namespaces.
std::uint64_t process_identity();

}  // namespace isomem
