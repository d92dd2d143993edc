// Start-up under oshrun.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"

namespace isomem {

bool started_by_oshrun();

/// Joins oshrun's job, or gives a job of one to a program that a PE has started by itself.
std::unique_ptr<Bootstrap> join_oshrun();

}  // namespace isomem
