// Turns oshrun's command line into that of the cluster's launcher.
#pragma once

#include "tools/oshrun_options.hpp"

namespace isomem::tools {

/// Whether the job's hosts, or else the Slurm allocation, reach beyond this machine.
bool needs_other_hosts(const OshrunOptions& options);

/// Becomes the launcher, so that the job's signals, streams and status are that one's.
[[noreturn]] void hand_over(const OshrunOptions& options);

}  // namespace isomem::tools
