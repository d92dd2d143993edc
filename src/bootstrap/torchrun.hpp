// Meeting under PyTorch's torchrun, which gives its workers variables but no service that we use.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"

namespace isomem {

bool started_by_torchrun();

/// Each call is a new meeting, which obeys the thread's Deadline. A process that descends from a PE
/// runs alone.
std::unique_ptr<Bootstrap> join_torchrun();

}  // namespace isomem
