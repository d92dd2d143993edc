// Reaches the PEs of other nodes over TCP.
#pragma once

#include <memory>

#include "transport/network.hpp"
#include "transport/transport.hpp"

namespace isomem {

/// It opens nothing before expose(), and cannot reach this PE itself. Fails if the settings name
/// an interface that this host does not have.
std::unique_ptr<Transport> make_tcp_transport(const NetworkOptions& options);

}  // namespace isomem
