#include "core/board.hpp"

#include "base/error.hpp"

namespace isomem {
namespace {

std::vector<Locality> places_of(const Runtime& runtime, std::span<const Occupant> members) {
    std::vector<Locality> places;
    places.reserve(members.size());
    for (const Occupant& member : members) places.push_back(runtime.locality_of(member.pe));
    return places;
}

}  // namespace

Board::Board(Runtime& runtime, std::vector<Occupant> members, int me)
    : runtime_(runtime),
      size_(static_cast<int>(members.size())),
      me_(me),
      members_(std::move(members)),
      own_(area_of(me_)),
      next_(&own_.posts[1]),
      by_rank_(Schedule::plan(std::vector<Locality>(members_.size()), me_)),
      by_place_(is_flat() ? by_rank_ : Schedule::plan(places_of(runtime, members_), me_)),
      other_roots_(roots_of(by_rank_)),
      other_roots_by_place_(roots_of(by_place_)),
      scratch_{std::vector<const std::byte*>(members_.size()),
               std::vector<std::byte*>(members_.size()),
               std::vector<std::size_t>(members_.size())} {
    for (const std::size_t parity : {0, 1}) {
        for (const Occupant& member : members_) posts_.push_back(&member.area->posts[parity]);
    }
    last_posts_ = posts_.data();
    next_posts_ = posts_.data() + members_.size();
}

Board::Roots Board::roots_of(const Schedule& schedule) const {
    Roots roots{schedule.roots, area_of(schedule.roots.front()).roots_met.data()};
    std::erase(roots.others, me_);
    return roots;
}

std::uint8_t Board::step_through_trees(const Call& call, const Reducer* reducer, void* result) {
    const bool by_rank = reducer != nullptr && reducer->order_matters;
    const Schedule& schedule = by_rank ? by_rank_ : by_place_;
    const std::size_t bytes = reducer != nullptr ? call.count * reducer->accumulator_size : 0;
    const std::uint64_t step = counters_.steps + 1;

    std::uint8_t flags = call.flags;
    for (const int child : schedule.children) {
        const Post& theirs = *next_posts_[child];
        flags |= await(child, theirs, step, own_.child_posted, call);
        if (reducer != nullptr) {
            reducer->combine(next_payload(), next_payload(), theirs.payload.data(), call.count);
        }
    }
    post(call, flags);

    if (schedule.parent >= 0) {
        TeamArea& above = area_of(schedule.parent);
        above.child_posted.ring();
        flags = await(schedule.parent, above.results[step % 2], step, above.result_posted, call);
        prepare_to_write(next_);
        copy_bytes(result, above.results[step % 2].payload.data(), bytes);
    } else {
        flags = meet(call, flags, by_rank ? other_roots_ : other_roots_by_place_);
        if (reducer != nullptr) {
            combine_roots(schedule.roots, *reducer, call.count, post_of(me_).payload.data(),
                          result);
        }
    }

    if (!schedule.children.empty()) {
        copy_bytes(own_.results[step % 2].payload.data(), result, bytes);
        publish(own_.results[step % 2], call, flags, step);
        own_.result_posted.ring();
    }
    return flags;
}

void Board::await_slowly(int member, const std::atomic<std::uint64_t>& stamp, std::uint64_t step,
                         Doorbell& bell, const Call& call) {
    const Occupant occupant = members_[static_cast<std::size_t>(member)];
    const auto arrived = [&] { return stamp.load(std::memory_order_acquire) == step; };
    runtime_.waiter.persist([&] { return arrived() || occupant.has_left(); },
                            {&bell, occupant.pe, name_of(call.collective)});
    if (arrived()) return;
    runtime_.health
        .check();  // it may have left because the world broke, which is the better reason
    fail(Fault::mismatch, "this PE is in ", describe(call), ", but PE ", occupant.pe,
         " has destroyed the team or is finalizing; every member must make the call");
}

}  // namespace isomem
