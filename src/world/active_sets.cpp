#include "world/active_sets.hpp"

#include <bit>

#include "base/arguments.hpp"
#include "collective/collectives.hpp"
#include "world/plan.hpp"

namespace isomem {
namespace {

// A member's pSync holds its seat, and then the set that the seat is for.
constexpr std::size_t seat_word = 0;
constexpr std::size_t set_word = 1;

void store(std::uint64_t& word, std::uint64_t value) {
    std::atomic_ref(word).store(value, std::memory_order_release);
}

}  // namespace

ActiveSets::Lease ActiveSets::acquire(int start, int log_stride, int size, long* sync) {
    const bool stride_is_valid = log_stride >= 0 && (log_stride < 31 || size == 1);
    const PeSet pes{start, stride_is_valid && size != 1 ? 1 << log_stride : 1, size};
    if (!stride_is_valid || !pes.fits_in(runtime_.size) || pes.member_of(runtime_.rank) < 0) {
        fail(Fault::misuse, "the active set with PE_start ", start, ", logPE_stride ", log_stride,
             " and PE_size ", size, " must lie within PEs 0 to ", runtime_.size - 1,
             " and include the caller");
    }
    std::unique_lock lock(mutex_);
    if (const auto found = kept_.find({pes, sync}); found != kept_.end()) {
        return {found->second.get(), nullptr};
    }
    runtime_.refuse_device_memory(sync, "pSync");
    const Place place =
        runtime_.routes.resolve(sync, 2 * sizeof *sync, runtime_.rank, Access::write).place;
    require_aligned(sync, sizeof *sync);
    const bool has_room = promised_++ < Plan::cached_active_sets;
    lock.unlock();

    auto* const words = reinterpret_cast<std::uint64_t*>(sync);
    std::unique_ptr<Team> team = form(pes, words, place);
    Call call{.collective = Collective::join_active_set};
    call.flags = has_room ? 0 : 1;
    const bool all_keep_it = collective::step(*team, call) == 0;
    // All have read our words, and the caller's step keeps them from a new call until they are
    // gone.
    store(words[set_word], 0);
    store(words[seat_word], 0);

    lock.lock();
    Team* const formed = team.get();
    if (all_keep_it) {
        kept_[{pes, sync}] = std::move(team);
        return {formed, nullptr};
    }
    --promised_;
    team->allow_forming_again();
    return {formed, std::move(team)};
}

std::unique_ptr<Team> ActiveSets::form(PeSet pes, std::uint64_t* sync, Place place) {
    const auto field = [](int number) { return static_cast<std::uint64_t>(number); };
    const std::uint64_t name =
        field(0xa) << 60 | field(pes.start) << 40 | field(pes.stride) << 20 | field(pes.size);
    store(sync[seat_word], std::bit_cast<std::uint64_t>(runtime_.areas.claim()));
    store(sync[set_word], name);
    runtime_.routes.wake(runtime_.rank);

    std::vector<Seat> seats;
    for (const int member : runtime_.nodes.local_members(pes)) {
        const int pe = pes.pe_of(member);
        const auto read = [&](std::size_t word) {
            return context_.fetch(AtomicOp::load, &sync[word], pe);
        };
        runtime_.waiter.until([&] { return read(set_word) == name; },
                              {&runtime_.routes.control_of(pe).presence.bell, pe,
                               name_of(Collective::join_active_set)});
        seats.push_back(std::bit_cast<Seat>(read(seat_word)));
    }
    const TeamId id =
        derive(derive(TeamId::active_sets, name), place.offset * region_limit + place.region);
    return std::make_unique<Team>(runtime_, pes, id, seats);
}

void ActiveSets::clear() {
    const std::lock_guard lock(mutex_);
    kept_.clear();
    promised_ = 0;
}

}  // namespace isomem
