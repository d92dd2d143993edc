#include "core/team.hpp"

#include <algorithm>

namespace isomem {
namespace {

std::vector<Occupant> occupants(const Runtime& runtime, PeSet pes, std::span<const int> members,
                                std::span<const Seat> seats) {
    std::vector<Occupant> found;
    found.reserve(seats.size());
    for (const Seat& seat : seats) {
        const int pe = pes.pe_of(members[found.size()]);
        found.push_back({pe, &runtime.routes.control_of(pe).area(seat.area), seat.generation});
    }
    return found;
}

}  // namespace

TeamId derive(TeamId from, std::uint64_t label) {
    return TeamId(mix(static_cast<std::uint64_t>(from), label) >> 1);
}

Team::Team(Runtime& runtime, PeSet pes, TeamId id, std::span<const Seat> seats, int num_contexts)
    : runtime_(runtime),
      pes_(pes),
      me_(pes.member_of(runtime.rank)),
      num_contexts_(num_contexts),
      id_(id),
      local_members_(runtime.nodes.local_members(pes)),
      seat_(seats[static_cast<std::size_t>(on_board(me_))]),
      spread_(std::ssize(seats) < pes.size
                  ? std::make_unique<Spread>(runtime.nodes, pes, runtime.rank)
                  : nullptr),
      board_(runtime, occupants(runtime, pes, local_members_, seats), on_board(me_)) {}

void Team::set_name(std::string_view name) {
    const std::lock_guard lock(naming_);
    name_ = name;
}

std::string Team::name() const {
    const std::lock_guard lock(naming_);
    if (!name_.empty()) return name_;
    return id_ == TeamId::world    ? "SHMEM_TEAM_WORLD"
           : id_ == TeamId::shared ? "SHMEM_TEAM_SHARED"
                                   : "";
}

Team::~Team() {
    if (this_call.team == this) this_call.team = nullptr;
    runtime_.mailbox.discard(program_channel());
    if (may_form_again_) {
        runtime_.mailbox.tidy(collective_channel());
    } else if (spans_nodes()) {
        runtime_.mailbox.close(collective_channel());
    }
    runtime_.areas.retire(seat_, board_.members());
}

void Team::await_turn(std::uint64_t turn) {
    runtime_.waiter.until([&] { return stream_turns_.has_come(turn); }, {&runtime_.health.bell()});
}

void Team::await_all_turns() {
    runtime_.await_streams([&] { return stream_turns_.have_all_ended(); });
}

int Team::on_board(int member) const {
    return static_cast<int>(std::ranges::lower_bound(local_members_, member) -
                            local_members_.begin());
}

}  // namespace isomem
