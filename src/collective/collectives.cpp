#include "collective/collectives.hpp"

#include <algorithm>

#include "collective/safe_source.hpp"

namespace isomem::collective {
namespace {

ByteLayout in_bytes(Layout layout, int members, std::size_t element_size) {
    ByteLayout result;
    result.blocks.reserve(static_cast<std::size_t>(members));
    for (int member = 0; member < members; ++member) {
        const std::size_t size = bytes_in(layout.counts[member], element_size);
        const std::size_t start = layout.offsets != nullptr && size != 0
                                      ? bytes_in(layout.offsets[member], element_size)
                                      : result.end;
        result.blocks.push_back({start, size});
        result.end = std::max(result.end, bytes_in(start + size, 1));
        result.largest = std::max(result.largest, size);
    }
    return result;
}

void exchange_blocks(Team& team, const Call& call, void* dest, Spacing to, const void* source,
                     Spacing from) {
    if (team.spans_nodes()) return cluster::alltoall(team, call, dest, to, source, from);
    node::alltoall_long(team.board(), call, dest, to, source, from);
}

}  // namespace

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    team.pes().require_member(root, "root");
    const Routes& routes = team.runtime().routes;
    routes.check_buffer(source, bytes, "source");
    routes.check_buffer(dest, root == team.me() ? for_all(team.size(), bytes) : 0, "dest");
    if (team.spans_nodes()) return cluster::gather(team, dest, source, bytes, root);
    node::gather(team.board(), dest, source, bytes, root);
}

void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    team.pes().require_member(root, "root");
    const std::size_t offered = root == team.me() ? for_all(team.size(), bytes) : 0;
    const SafeSource safe(team.runtime().routes, source, offered, dest, bytes);
    if (team.spans_nodes()) return cluster::scatter(team, dest, safe.data(), bytes, root);
    node::scatter(team.board(), dest, safe.data(), bytes, root);
}

void collect(Team& team, void* dest, const void* source, std::size_t bytes) {
    team.runtime().routes.check_buffer(source, bytes, "source");
    if (team.spans_nodes()) return cluster::collect(team, dest, source, bytes);
    node::collect(team.board(), dest, source, bytes);
}

void alltoall_strided(Team& team, void* dest, const void* source, const Blocks& blocks) {
    const Spacing to{blocks.size, static_cast<std::size_t>(blocks.dest_stride)};
    const Spacing from{blocks.size, static_cast<std::size_t>(blocks.source_stride)};
    bytes_in(for_all(team.size(), blocks.count), std::max(to.stride, from.stride));
    // The members must agree on the size of an element, since pieces are cut between elements.
    const Call call{bytes_in(blocks.count, blocks.size), blocks.source_stride, Collective::alltoall,
                    0, static_cast<std::uint8_t>(blocks.size)};
    exchange_blocks(team, call, dest, to, source, from);
}

void alltoall_counts(Team& team, void* dest, Layout dest_layout, const void* source,
                     Layout source_layout, std::size_t element_size) {
    require_pointer(dest_layout.counts, "dest_counts");
    require_pointer(source_layout.counts, "source_counts");
    const ByteLayout to = in_bytes(dest_layout, team.size(), element_size);
    const ByteLayout from = in_bytes(source_layout, team.size(), element_size);
    const SafeSource safe(team.runtime().routes, source, from.end, dest, to.end);

    std::vector<Span> sent(from.blocks.size());
    exchange_blocks(team, {sizeof(Span), 0, Collective::alltoall_counts}, sent.data(), {},
                    from.blocks.data(), {});
    for (std::size_t member = 0; member < sent.size(); ++member) {
        if (sent[member].size == to.blocks[member].size) continue;
        fail(Fault::mismatch, "dest_counts[", member, "] expects ", to.blocks[member].size,
             " bytes, but PE ", team.pes().pe_of(static_cast<int>(member)), " sends ",
             sent[member].size, "; exchange the counts first, with shmem_size_alltoall");
    }
    if (team.spans_nodes()) return cluster::alltoall_counts(team, dest, to, safe.data(), from);
    node::alltoall_counts(team.board(), dest, to, safe.data(), from, sent);
}

void reduce_scatter(Team& team, const Operands& operands) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    const std::size_t block = bytes_in(operands.count, reducer.element_size);
    const SafeSource source(team.runtime().routes, operands.source, for_all(team.size(), block),
                            operands.dest, block);
    Operands safe = operands;
    safe.source = source.data();
    if (team.spans_nodes()) return cluster::reduce_scatter(team, safe, reducer);
    node::reduce_scatter(team.board(), safe, reducer);
}

void scan(Team& team, const Operands& operands, Scan kind) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    if (team.spans_nodes()) return cluster::scan(team, operands, reducer, kind);
    node::scan(team.board(), operands, reducer, kind);
}

std::int64_t least(Team& team, std::int64_t own) {
    reduce(team, {&own, &own, 1, Element::int64, ReduceOp::min});
    return own;
}

void send(Team& team, const void* source, std::size_t bytes, int member) {
    const int pe = team.pes().checked_pe_of(member);
    require_buffer(source, bytes, "source");
    team.runtime().health.check();
    team.runtime().mailbox.send(team.program_channel(), {pe, {as_bytes(source), bytes}});
}

void receive(Team& team, void* dest, std::size_t bytes, int member) {
    const int pe = team.pes().checked_pe_of(member);
    require_buffer(dest, bytes, "dest");
    team.runtime().health.check();
    team.runtime().mailbox.receive(team.program_channel(), {pe, {as_bytes(dest), bytes}});
}

}  // namespace isomem::collective
