// The job's report for ISOMEM_STATS.
#pragma once

#include "core/insight/recorder.hpp"
#include "core/team.hpp"

namespace isomem {

/// Collective. PE 0 prints it. `age` is how long this PE has been running.
void print_statistics(Team& world, const Recorder::Findings& own, Clock::duration age);

}  // namespace isomem
