// Which transport joins the nodes. Every PE of a world must take the same.
#pragma once

#include <memory>
#include <span>

#include "transport/transport.hpp"
#include "world/plan.hpp"

namespace isomem {

/// Collective. It is verbs if the plan allows that and every PE can use it, and otherwise TCP.
std::unique_ptr<Transport> choose_network(const NetworkOptions& options, const Plan& plan,
                                          std::span<const Region> regions);

}  // namespace isomem
