// All-to-all across nodes.
#include "collective/cluster/direct.hpp"
#include "collective/cluster/movement.hpp"
#include "collective/safe_source.hpp"

namespace isomem::collective::cluster {
namespace {

/// Up to this size, forwarding a block several times costs less than a message of its own.
constexpr std::size_t forwarded_block_limit = 512;

/// Bruck's algorithm: a block makes one hop for each bit of the distance that it has to go.
void deliver_by_forwarding(Team& team, const Call& call, std::byte* dest, const std::byte* source,
                           std::size_t bytes) {
    const int size = team.size();
    const auto around = [&](int distance) { return (team.me() + distance + size) % size; };
    const Buffer room(2 * times(size, bytes));
    std::byte* const by_distance = room.data();
    std::byte* const leaving = by_distance + times(size, bytes);
    std::byte* const arriving = leaving + times(size / 2, bytes);
    for (int distance = 0; distance < size; ++distance) {
        copy_bytes(by_distance + times(distance, bytes), source + times(around(distance), bytes),
                   bytes);
    }
    Courier courier(team, call);
    for (int hop = 1; hop < size; hop *= 2) {
        const auto for_each_traveller = [&](auto visit) {
            std::size_t packed = 0;
            for (int distance = hop; distance < size;
                 distance = (distance + 1) | hop, packed += bytes) {
                visit(by_distance + times(distance, bytes), packed);
            }
            return packed;
        };
        const Span all{0, for_each_traveller([&](std::byte* block, std::size_t at) {
                           copy_bytes(leaving + at, block, bytes);
                       })};
        courier.send(team.pes().pe_of(around(hop)), leaving, all);
        courier.receive(team.pes().pe_of(around(-hop)), arriving, all).run();
        for_each_traveller(
            [&](std::byte* block, std::size_t at) { copy_bytes(block, arriving + at, bytes); });
    }
    for (int distance = 0; distance < size; ++distance) {
        copy_bytes(dest + times(around(-distance), bytes), by_distance + times(distance, bytes),
                   bytes);
    }
}

void alltoall_dense(Team& team, const Call& call, std::byte* dest, const std::byte* source) {
    const std::size_t bytes = call.count;
    const std::size_t total = times(team.size(), bytes);
    if (total <= step_capacity / times(team.size(), 1)) {
        const std::byte* const all = pool(team, call, {source, total}, times(team.size(), total));
        for (int position = 0; position < team.size(); ++position) {
            copy_bytes(dest + times(team.spread().member_at(position), bytes),
                       all + times(position, total) + times(team.me(), bytes), bytes);
        }
        return;
    }
    if (bytes <= forwarded_block_limit && team.size() > peers_at_once) {
        return deliver_by_forwarding(team, call, dest, source, bytes);
    }
    const auto block = [&](int member) { return Span{times(member, bytes), bytes}; };
    deliver_directly(team, Courier(team, call), dest, block, source, block);
}

}  // namespace

void alltoall(Team& team, const Call& call, void* dest, Spacing to, const void* source,
              Spacing from) {
    const std::size_t total = for_all(team.size(), call.count);
    const SafeSource safe(team.runtime().routes, source, from.extent_of(total), dest,
                          to.extent_of(total));
    const Buffer packed_source(from.is_dense() ? 0 : total);
    const Buffer packed_dest(to.is_dense() ? 0 : total);
    if (!from.is_dense()) move(packed_source.data(), from.packed(), safe.data(), from, total);
    alltoall_dense(team, call, to.is_dense() ? as_bytes(dest) : packed_dest.data(),
                   from.is_dense() ? safe.data() : packed_source.data());
    if (!to.is_dense()) move(dest, to, packed_dest.data(), to.packed(), total);
}

void alltoall_counts(Team& team, void* dest, const ByteLayout& to, const void* source,
                     const ByteLayout& from) {
    deliver_directly(
        team, Courier(team, Collective::alltoall_counts), dest,
        [&](int member) { return to.blocks[static_cast<unsigned>(member)]; }, source,
        [&](int member) { return from.blocks[static_cast<unsigned>(member)]; });
}

}  // namespace isomem::collective::cluster
