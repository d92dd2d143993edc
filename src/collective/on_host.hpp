// The collectives that are often short, for buffers that the CPU may touch.
#pragma once

#include "collective/cluster/movement.hpp"
#include "collective/cluster/reduction.hpp"
#include "collective/node/movement.hpp"
#include "collective/node/reduction.hpp"
#include "core/team.hpp"

namespace isomem::collective::on_host {

/// Short ones are copied without a look at their buffers, unless ISOMEM_CHECK asks for it.
[[gnu::always_inline]] inline void audit(const Team& team, const void* dest, std::size_t written,
                                         const void* source, std::size_t read) {
    if (const auto& known = team.runtime().audit) [[unlikely]] {
        known->check(source, read, "source");
        known->check(dest, written, "dest");
    }
}

inline void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
                      RootDest root_dest) {
    team.pes().require_member(root, "root");
    audit(team, dest, root == team.me() && root_dest == RootDest::untouched ? 0 : bytes, source,
          root == team.me() ? bytes : 0);
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::broadcast(team, dest, source, bytes, root, root_dest);
    }
    node::broadcast(team.board(), dest, source, bytes, root, root_dest);
}

inline void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    audit(team, dest, bytes * static_cast<std::size_t>(team.size()), source, bytes);
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::fcollect(team, dest, source, bytes);
    }
    node::fcollect(team.board(), dest, source, bytes);
}

inline void alltoall(Team& team, void* dest, const void* source, std::size_t bytes) {
    const std::size_t all = bytes * static_cast<std::size_t>(team.size());
    audit(team, dest, all, source, all);
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::alltoall(team, {bytes, 0, Collective::alltoall}, dest, {}, source, {});
    }
    node::alltoall(team.board(), dest, source, bytes);
}

inline void reduce(Team& team, const Operands& operands) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    const std::size_t bytes = this_call.bytes = operands.count * reducer.element_size;
    audit(team, operands.dest, bytes, operands.source, bytes);
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::reduce(team, operands, reducer);
    }
    node::reduce(team.board(), operands, reducer);
}

}  // namespace isomem::collective::on_host
