// The collectives that are often short, for buffers that the CPU may touch.
#pragma once

#include "collective/cluster/movement.hpp"
#include "collective/cluster/reduction.hpp"
#include "collective/node/movement.hpp"
#include "collective/node/reduction.hpp"
#include "core/team.hpp"

namespace isomem::collective::on_host {

inline void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
                      RootDest root_dest) {
    team.pes().require_member(root, "root");
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::broadcast(team, dest, source, bytes, root, root_dest);
    }
    node::broadcast(team.board(), dest, source, bytes, root, root_dest);
}

inline void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::fcollect(team, dest, source, bytes);
    }
    node::fcollect(team.board(), dest, source, bytes);
}

inline void alltoall(Team& team, void* dest, const void* source, std::size_t bytes) {
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::alltoall(team, {bytes, 0, Collective::alltoall}, dest, {}, source, {});
    }
    node::alltoall(team.board(), dest, source, bytes);
}

inline void reduce(Team& team, const Operands& operands) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    this_call.bytes = operands.count * reducer.element_size;
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::reduce(team, operands, reducer);
    }
    node::reduce(team.board(), operands, reducer);
}

}  // namespace isomem::collective::on_host
