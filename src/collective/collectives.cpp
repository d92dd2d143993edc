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

void step_slowly(Team& team, const Call& call) { step(team, call); }

void gather(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    team.pes().require_member(root, "root");
    this_call.bytes = bytes;
    const Runtime& runtime = team.runtime();
    const std::size_t wanted = root == team.me() ? for_all(team.size(), bytes) : 0;
    runtime.routes.check_buffer(source, bytes, "source");
    runtime.routes.check_buffer(dest, wanted, "dest");
    const HostCopy to(runtime, dest, wanted);
    const HostCopy from(runtime, source, bytes);
    if (team.spans_nodes()) {
        cluster::gather(team, to.data(), from.read(), bytes, root);
    } else {
        node::gather(team.board(), to.data(), from.read(), bytes, root);
    }
    to.write();
}

void scatter(Team& team, void* dest, const void* source, std::size_t bytes, int root) {
    team.pes().require_member(root, "root");
    this_call.bytes = bytes;
    const std::size_t offered = root == team.me() ? for_all(team.size(), bytes) : 0;
    const HostCopy to(team.runtime(), dest, bytes);
    const HostCopy from(team.runtime(), source, offered);
    const SafeSource safe(team.runtime().routes, from.read(), offered, to.data(), bytes);
    if (team.spans_nodes()) {
        cluster::scatter(team, to.data(), safe.data(), bytes, root);
    } else {
        node::scatter(team.board(), to.data(), safe.data(), bytes, root);
    }
    to.write();
}

void collect(Team& team, void* dest, const void* source, std::size_t bytes) {
    team.runtime().routes.check_buffer(source, bytes, "source");
    const HostCopy from(team.runtime(), source, bytes);
    this_call.bytes = bytes;
    std::optional<HostCopy> to;
    const auto dest_for = [&](std::size_t total) -> void* {
        return to.emplace(team.runtime(), dest, total).data();
    };
    if (team.spans_nodes()) {
        cluster::collect(team, std::cref(dest_for), from.read(), bytes);
    } else {
        node::collect(team.board(), std::cref(dest_for), from.read(), bytes);
    }
    if (to) to->write();
}

void alltoall_strided(Team& team, void* dest, const void* source, const Blocks& blocks) {
    const Spacing to{blocks.size, static_cast<std::size_t>(blocks.dest_stride)};
    const Spacing from{blocks.size, static_cast<std::size_t>(blocks.source_stride)};
    bytes_in(for_all(team.size(), blocks.count), std::max(to.stride, from.stride));
    // The members must agree on the size of an element, since pieces are cut between elements.
    const Call call{bytes_in(blocks.count, blocks.size), blocks.source_stride, Collective::alltoall,
                    0, static_cast<std::uint8_t>(blocks.size)};
    const std::size_t elements = times(team.size(), blocks.count);
    this_call.bytes = elements * blocks.size;
    const HostCopy result(team.runtime(), dest, to.extent_of(elements * blocks.size));
    const HostCopy own(team.runtime(), source, from.extent_of(elements * blocks.size));
    exchange_blocks(team, call, result.data(), to, own.read(), from);
    result.write(0, {blocks.size, elements, blocks.dest_stride, blocks.dest_stride});
}

void alltoall_counts(Team& team, void* dest, Layout dest_layout, const void* source,
                     Layout source_layout, std::size_t element_size) {
    require_pointer(dest_layout.counts, "dest_counts");
    require_pointer(source_layout.counts, "source_counts");
    const ByteLayout to = in_bytes(dest_layout, team.size(), element_size);
    const ByteLayout from = in_bytes(source_layout, team.size(), element_size);
    this_call.bytes = from.end;
    const HostCopy result(team.runtime(), dest, to.end);
    const HostCopy own(team.runtime(), source, from.end);
    const SafeSource safe(team.runtime().routes, own.read(), from.end, result.data(), to.end);

    std::vector<Span> sent(from.blocks.size());
    exchange_blocks(team, {sizeof(Span), 0, Collective::alltoall_counts}, sent.data(), {},
                    from.blocks.data(), {});
    for (std::size_t member = 0; member < sent.size(); ++member) {
        if (sent[member].size == to.blocks[member].size) continue;
        fail(Fault::mismatch, "dest_counts[", member, "] expects ", to.blocks[member].size,
             " bytes, but PE ", team.pes().pe_of(static_cast<int>(member)), " sends ",
             sent[member].size, "; exchange the counts first, with shmem_size_alltoall");
    }
    if (team.spans_nodes()) {
        cluster::alltoall_counts(team, result.data(), to, safe.data(), from);
    } else {
        node::alltoall_counts(team.board(), result.data(), to, safe.data(), from, sent);
    }
    for (const Span& block : to.blocks) result.write(block.start, {block.size});
}

void reduce_scatter(Team& team, const Operands& operands) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    const std::size_t block = bytes_in(operands.count, reducer.element_size);
    const std::size_t total = for_all(team.size(), block);
    this_call.bytes = total;
    const HostCopy to(team.runtime(), operands.dest, block);
    const HostCopy from(team.runtime(), operands.source, total);
    const SafeSource source(team.runtime().routes, from.read(), total, to.data(), block);
    const Operands safe = operands.with(to.data(), source.data());
    if (team.spans_nodes()) {
        cluster::reduce_scatter(team, safe, reducer);
    } else {
        node::reduce_scatter(team.board(), safe, reducer);
    }
    to.write();
}

void scan(Team& team, const Operands& operands, Scan kind) {
    const Reducer& reducer = Reducer::find(operands.element, operands.op);
    const std::size_t bytes = bytes_in(operands.count, reducer.element_size);
    this_call.bytes = bytes;
    const HostCopy to(team.runtime(), operands.dest, bytes);
    const HostCopy from(team.runtime(), operands.source, bytes);
    const Operands on_host = operands.with(to.data(), from.read());
    on_host::audit(team, on_host.dest, bytes, on_host.source, bytes);
    if (team.spans_nodes()) {
        cluster::scan(team, on_host, reducer, kind);
    } else {
        node::scan(team.board(), on_host, reducer, kind);
    }
    to.write();
}

std::int64_t least(Team& team, std::int64_t own) {
    reduce(team, {&own, &own, 1, Element::int64, ReduceOp::min});
    return own;
}

void send(Team& team, const void* source, std::size_t bytes, int member) {
    const int pe = team.pes().checked_pe_of(member);
    team.runtime().routes.check_buffer(source, bytes, "source");
    team.runtime().health.check();
    const HostCopy from(team.runtime(), source, bytes);
    team.runtime().note_traffic(pe, Recorder::Way::written, bytes);
    team.runtime().mailbox.send(team.program_channel(), {pe, {from.read(), bytes}});
}

void receive(Team& team, void* dest, std::size_t bytes, int member) {
    const int pe = team.pes().checked_pe_of(member);
    team.runtime().routes.check_buffer(dest, bytes, "dest");
    team.runtime().health.check();
    const HostCopy to(team.runtime(), dest, bytes);
    this_call.bytes = bytes;
    this_call.pe = pe;
    team.runtime().mailbox.receive(team.program_channel(), {pe, {to.data(), bytes}});
    to.write();
}

}  // namespace isomem::collective
