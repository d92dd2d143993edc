#include "core/board.hpp"

#include "base/error.hpp"

namespace isomem {
namespace {

std::vector<Locality> places_of(const Runtime& runtime, PeSet pes) {
    std::vector<Locality> places;
    places.reserve(static_cast<std::size_t>(pes.size));
    for (int member = 0; member < pes.size; ++member) {
        places.push_back(runtime.localities[static_cast<std::size_t>(pes.pe_of(member))]);
    }
    return places;
}

template <typename AnySlot>
void publish(AnySlot& slot, const Call& call, std::uint8_t flags, std::uint64_t step) {
    slot.call = call;
    slot.call.flags = flags;
    slot.stamp.store(step, std::memory_order_release);
}

}  // namespace

Board::Board(Runtime& runtime, PeSet pes, std::vector<Occupant> members)
    : runtime_(runtime),
      pes_(pes),
      me_(pes.member_of(runtime.rank)),
      members_(std::move(members)),
      by_rank_(Schedule::plan(std::vector<Locality>(members_.size()), me_)) {
    by_place_ =
        pes.size <= Schedule::group_size ? by_rank_ : Schedule::plan(places_of(runtime, pes), me_);
}

template <typename AnySlot>
[[gnu::always_inline]] inline const AnySlot& Board::await(int member, const AnySlot& slot,
                                                          Doorbell& bell, const Call& call) {
    const std::uint64_t step = counters_.steps;
    const Occupant occupant = members_[static_cast<std::size_t>(member)];
    const auto arrived = [&] { return slot.stamp.load(std::memory_order_acquire) == step; };
    if (!arrived()) {
        runtime_.waiter.until([&] { return arrived() || occupant.has_left(); },
                              {&bell, pes_.pe_of(member), name_of(call.collective)});
        if (!arrived()) [[unlikely]] {
            fail(Fault::mismatch, "this PE is in ", describe(call), ", but PE ", pes_.pe_of(member),
                 " has destroyed the team or is finalizing; every member must make the call");
        }
    }
    ++counters_.remote_slots;
    if (!call.matches(slot.call)) [[unlikely]] {
        report_mismatch(member, call, slot.call);
    }
    return slot;
}

template <bool combining>
[[gnu::always_inline]] inline std::uint8_t Board::run(const Call& call, const Reducer* reducer,
                                                      void* result) {
    runtime_.health.check();
    const Schedule& schedule = combining && reducer->order_matters ? by_rank_ : by_place_;
    const std::uint64_t step = ++counters_.steps;
    TeamArea& area = area_of(me_);
    Post& own = area.posts[step % 2];
    std::uint8_t flags = call.flags;

    for (const int child : schedule.children) {
        const Post& theirs = await(child, post_of(child, step), area.child_posted, call);
        flags |= theirs.call.flags;
        if constexpr (combining) {
            reducer->combine(&own.payload, &own.payload, &theirs.payload, call.count);
        }
    }
    publish(own, call, flags, step);

    const void* total = nullptr;
    if (schedule.parent >= 0) {
        TeamArea& above = area_of(schedule.parent);
        above.child_posted.ring();
        const auto& outcome =
            await(schedule.parent, above.results[step % 2], above.result_posted, call);
        flags = outcome.call.flags;
        total = &outcome.payload;
    } else {
        // Only the last root to come has no wait, so it alone need wake the others.
        Doorbell& bell = area_of(schedule.roots.front()).roots_met;
        for (const int root : schedule.roots) {
            const Post& theirs = root == me_ ? own : await(root, post_of(root, step), bell, call);
            if (root != me_) flags |= theirs.call.flags;
            if constexpr (combining) {
                if (total != nullptr) reducer->combine(result, total, &theirs.payload, call.count);
                total = total != nullptr ? result : &theirs.payload;
            }
        }
        bell.ring();
    }

    const std::size_t bytes = combining ? call.count * reducer->accumulator_size : 0;
    if (!schedule.children.empty()) {
        copy_bytes(&area.results[step % 2].payload, total, bytes);
        publish(area.results[step % 2], call, flags, step);
        area.result_posted.ring();
    }
    if (total != result) copy_bytes(result, total, bytes);
    return flags;
}

std::uint8_t Board::step(const Call& call) { return run<false>(call, nullptr, nullptr); }

void Board::combine(const Call& call, const Reducer& reducer, void* result) {
    run<true>(call, &reducer, result);
}

void Board::report_mismatch(int member, const Call& own, const Call& theirs) const {
    fail(Fault::mismatch, "this PE is in ", describe(own), ", but PE ", pes_.pe_of(member),
         " is in ", describe(theirs),
         "; all must make the same collective calls, in the same order");
}

}  // namespace isomem
