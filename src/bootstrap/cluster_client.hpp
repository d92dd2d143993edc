// Start-up and ending under a cluster's launcher.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/launcher.hpp"

namespace isomem {

/// Keeps the link until the process exits, and gives its first start.
std::unique_ptr<Bootstrap> join_cluster(std::unique_ptr<Launcher> launcher);

/// A later start on that link, or a job of one in a forked child. Null if there is no link.
std::unique_ptr<Bootstrap> rejoin_cluster();

}  // namespace isomem
