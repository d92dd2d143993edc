// Shows what this PE's threads have long been waiting for, and reads that of its node.
#pragma once

#include <string_view>
#include <vector>

#include "base/wait.hpp"
#include "core/nodes.hpp"
#include "core/routes.hpp"

namespace isomem::long_waits {

/// For the calling thread, which is in a call of the program. It may be repeated.
void show(WaitSlots& slots, int pe, const Awaited& awaited, Clock::duration waited);
void withdraw() noexcept;

/// For the calling thread's present wait, whose caller has no debug information.
void name_call_site(std::string_view place);

std::vector<WaitRecord> of_node(const Nodes& nodes, const Routes& routes);

}  // namespace isomem::long_waits
