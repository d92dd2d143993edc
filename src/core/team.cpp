#include "core/team.hpp"

namespace isomem {
namespace {

std::vector<Occupant> occupants(const Runtime& runtime, PeSet pes, std::span<const Seat> seats) {
    std::vector<Occupant> found;
    found.reserve(seats.size());
    for (const Seat& seat : seats) {
        Control& control = runtime.health.control_of(pes.pe_of(static_cast<int>(found.size())));
        found.push_back({&control.area(seat.area), seat.generation});
    }
    return found;
}

}  // namespace

Team::Team(Runtime& runtime, PeSet pes, std::span<const Seat> seats, int num_contexts)
    : runtime_(runtime),
      pes_(pes),
      me_(pes.member_of(runtime.rank)),
      num_contexts_(num_contexts),
      seat_(seats[static_cast<std::size_t>(me_)]),
      id_(static_cast<std::uint64_t>(pes.start) << 44 | std::uint64_t{seats[0].area} << 32 |
          seats[0].generation),
      board_(runtime, pes, occupants(runtime, pes, seats)),
      scratch_{std::vector<const std::byte*>(seats.size()), std::vector<std::byte*>(seats.size()),
               std::vector<std::size_t>(seats.size())} {}

Team::~Team() { runtime_.areas.retire(seat_, board_.members()); }

}  // namespace isomem
