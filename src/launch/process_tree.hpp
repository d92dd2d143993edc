// Who descends from whom, according to /proc.
#pragma once

#include <sys/types.h>

#include <vector>

namespace isomem::launch {

/// The children of this process, adopted and dead ones included.
std::vector<pid_t> own_children();

/// A process does not descend from itself.
bool descends_from(pid_t process, pid_t ancestor);

/// By a signal or a debugger.
bool is_stopped(pid_t process);

/// 0 if it has none or is gone.
pid_t parent_of(pid_t process);

}  // namespace isomem::launch
