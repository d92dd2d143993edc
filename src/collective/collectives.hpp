// The collectives of a team. Each goes to node/ if all members share memory, and else to cluster/.
// Sizes are in bytes, and roots are members. Buffers on a GPU are copied to the host and back.
#pragma once

#include "collective/cluster/step.hpp"
#include "collective/on_host.hpp"
#include "collective/through_host.hpp"
#include "core/context.hpp"
#include "core/team.hpp"

namespace isomem::collective {

/// Returns, with the union of the calls' flags, once every member has made the same call.
[[gnu::always_inline]] inline std::uint8_t step(Team& team, const Call& call) {
    if (team.spans_nodes()) [[unlikely]] {
        return cluster::step(team, Call(call));
    }
    return team.board().step(call);
}

/// Completes the context's operations first.
[[gnu::always_inline]] inline void barrier(Team& team, Context& context, const Call& call = {}) {
    context.drain();
    step(team, call);
}

[[gnu::noinline]] void step_slowly(Team& team, const Call& call);

/// With ISOMEM_CHECK, one more step compares what a collective's own does not need to.
[[gnu::always_inline]] inline void compare_layouts(Team& team, std::size_t element_size,
                                                   std::ptrdiff_t dest_stride = 1) {
    if (team.runtime().audit) [[unlikely]] {
        step_slowly(team, {element_size, dest_stride, Collective::layout});
    }
}

inline void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
                      RootDest root_dest) {
    this_call.bytes = bytes;
    if (through_host::is_needed(team, dest, source)) [[unlikely]] {
        return through_host::broadcast(team, dest, source, bytes, root, root_dest);
    }
    on_host::broadcast(team, dest, source, bytes, root, root_dest);
}

inline void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    this_call.bytes = bytes;
    if (through_host::is_needed(team, dest, source)) [[unlikely]] {
        return through_host::fcollect(team, dest, source, bytes);
    }
    on_host::fcollect(team, dest, source, bytes);
}

inline void alltoall(Team& team, void* dest, const void* source, std::size_t bytes) {
    this_call.bytes = times(team.size(), bytes);
    if (through_host::is_needed(team, dest, source)) [[unlikely]] {
        return through_host::alltoall(team, dest, source, bytes);
    }
    on_host::alltoall(team, dest, source, bytes);
}

/// The order of combination depends on the count, the team's size and its division into nodes. It
/// does not depend on where the buffers or the CPUs are, so that results can be reproduced.
inline void reduce(Team& team, const Operands& operands) {
    if (through_host::is_needed(team, operands.dest, operands.source)) [[unlikely]] {
        return through_host::reduce(team, operands);
    }
    on_host::reduce(team, operands);
}

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root);
void collect(Team& team, void* dest, const void* source, std::size_t bytes);

/// Each block is `blocks.count` elements of `blocks.size`; the strides are positive.
void alltoall_strided(Team& team, void* dest, const void* source, const Blocks& blocks);

/// A count and an offset for each member, in elements. Without offsets the blocks are packed.
struct Layout {
    const std::size_t* counts;
    const std::size_t* offsets;
};

void alltoall_counts(Team& team, void* dest, Layout dest_layout, const void* source,
                     Layout source_layout, std::size_t element_size);

/// The source has `count` elements for each member.
void reduce_scatter(Team& team, const Operands& operands);
void scan(Team& team, const Operands& operands, Scan kind);

/// The least of the members' values.
std::int64_t least(Team& team, std::int64_t own);

void send(Team& team, const void* source, std::size_t bytes, int member);
void receive(Team& team, void* dest, std::size_t bytes, int member);

}  // namespace isomem::collective
