// The transport between PEs on one node: each maps the others' memory files.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"
#include "transport/transport.hpp"

namespace isomem {

inline constexpr std::size_t most_pes_on_a_node = 1024;

/// `pes` are those of the node, in ascending order. Its expose() is collective over the world.
std::unique_ptr<Transport> make_shm_transport(Bootstrap& bootstrap, std::span<const int> pes);

/// The address space that the transport itself takes in a process, for each PE on the node.
std::size_t shm_transport_overhead(std::size_t pes);

}  // namespace isomem
