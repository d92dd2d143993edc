// Finds out how this process was started.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"

namespace isomem {

/// Joins the launcher's job; with no launcher, the process is a job of one. Fails under a
/// launcher that Isomem cannot talk to, whose processes would each run as PE 0.
std::unique_ptr<Bootstrap> join_job();

}  // namespace isomem
