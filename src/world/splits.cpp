#include "world/splits.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "collective/collectives.hpp"

namespace isomem {

std::array<TeamPlace*, 2> Splits::split(Team& parent, Call call,
                                        std::span<const Request> requests) {
    const std::size_t count = requests.size();
    const bool has_room = live_.fetch_add(count) + count <= most_ || count == 0;
    std::array<Seat, 2> own{};
    if (has_room) std::generate_n(own.begin(), count, [&] { return runtime_.areas.claim(); });
    const TeamId id = parent.id_for_split();
    call.flags = has_room ? 0 : 1;
    if (parent.spans_nodes()) call.flags = collective::step(parent, call);
    std::memcpy(parent.board().next_payload(), own.data(), sizeof own);
    if (parent.board().step(call) != 0) {
        for (std::size_t at = 0; has_room && at < count; ++at) runtime_.areas.retire(own[at], {});
        live_ -= count;
        fail(Fault::exhausted, "a PE would be in more than ", most_, " teams; destroy some");
    }

    std::array<TeamPlace*, 2> created{};
    for (std::size_t at = 0; at < count; ++at) {
        const auto [members, num_contexts] = requests[at];
        const PeSet pes = parent.pes().select(members);
        std::vector<Seat> seats;
        for (const int member : runtime_.nodes.local_members(pes)) {
            const Board::Post& post = parent.board().posted(parent.on_board(members.pe_of(member)));
            std::memcpy(&seats.emplace_back(), &post.payload[at * sizeof(Seat)], sizeof(Seat));
        }
        created[at] = &teams_.create(runtime_, pes, derive(id, at), seats, num_contexts);
    }
    return created;
}

TeamPlace* Splits::split_strided(Team& parent, PeSet members, int num_contexts) {
    parent.await_streams();
    const Call call{static_cast<std::uint32_t>(members.size),
                    std::int64_t{members.start} << 32 | static_cast<std::uint32_t>(members.stride),
                    Collective::split_strided};
    if (!members.fits_in(parent.size())) {
        collective::step(parent, call);  // the others may have been given something else
        fail(Fault::exhausted, describe(call), " does not fit a team of ", parent.size());
    }
    if (members.size == 1) members.stride = 1;
    const Request request{members, num_contexts};
    return split(parent, call, {&request, members.member_of(parent.me()) >= 0 ? 1U : 0U})[0];
}

std::array<TeamPlace*, 2> Splits::split_2d(Team& parent, int xrange,
                                           std::array<int, 2> num_contexts) {
    parent.await_streams();
    const Call call{static_cast<std::uint32_t>(xrange), 0, Collective::split_2d};
    if (xrange < 1) {
        collective::step(parent, call);
        fail(Fault::exhausted, describe(call), " has no rows");
    }
    const int width = std::min(xrange, parent.size());
    const int x = parent.me() % width;
    const int row_start = parent.me() - x;
    const PeSet row{row_start, 1, std::min(width, parent.size() - row_start)};
    const PeSet column{x, width, (parent.size() - x + width - 1) / width};
    return split(parent, call,
                 std::array{Request{row, num_contexts[0]}, Request{column, num_contexts[1]}});
}

void Splits::destroy(TeamPlace& team) {
    teams_.destroy(team);
    --live_;
}

void Splits::destroy_all() {
    teams_.destroy_if([](const Team& /*team*/) { return true; });
    live_ = 0;
}

}  // namespace isomem
