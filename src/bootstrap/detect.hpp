// Finds out how this process was started.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "bootstrap/bootstrap.hpp"

namespace isomem {

/// Joins the launcher's job; with no launcher, the process is a job of one. Fails under a
/// launcher that Isomem cannot talk to, whose processes would each run as PE 0.
std::unique_ptr<Bootstrap> join_job();

/// The rank in the launcher's variables, for use before the job is joined. Nothing without one.
std::optional<std::string_view> announced_rank();

}  // namespace isomem
