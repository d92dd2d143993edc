// How much memory this process may pin for a device.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace isomem::verbs {

/// Raises the soft limit to the hard one, and gives that. Nothing if there is none, or the process
/// is exempt.
std::optional<std::size_t> memlock_limit();

/// The end of a sentence about a limit that is below what is needed.
std::string memlock_advice(std::size_t needed, std::size_t limit);

}  // namespace isomem::verbs
