// The table of what each PE is waiting for.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/insight/wait_record.hpp"
#include "core/nodes.hpp"

namespace isomem {

/// PEs that are alike share a line. `silent` are those whose nodes did not answer.
std::string wait_table(const Nodes& nodes, int pes, std::span<const WaitRecord> waits,
                       const std::vector<int>& silent);

}  // namespace isomem
