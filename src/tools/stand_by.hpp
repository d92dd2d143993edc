// Runs a cluster's launcher as a child, and stays only in order to take SIGQUIT.
#pragma once

#include <string>
#include <vector>

#include "launch/overseer.hpp"

namespace isomem::tools {

/// It ends as the launcher does, and passes on the other signals that are sent to oshrun alone.
[[noreturn]] void stand_by(std::vector<std::string> launcher, launch::Overseer& overseer);

}  // namespace isomem::tools
