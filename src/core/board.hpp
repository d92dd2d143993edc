// The one protocol under all collectives: each member posts a slot, and learns that all have.
#pragma once

#include <cstdint>
#include <vector>

#include "core/control.hpp"
#include "core/pe_set.hpp"
#include "core/runtime.hpp"
#include "core/schedule.hpp"
#include "kernels/reduce.hpp"

namespace isomem {

/// Steps are numbered from 1 within a team, and step s uses each member's slots of parity s % 2.
/// A member fills its slot and then releases the stamp; readers acquire it, directly or through
/// the tree. No step ends before every member has begun it, so by the time a member writes a slot
/// again, for step s + 2, all have begun step s + 1 and have finished reading what step s posted.
///
/// Every slot has one writer, and a step checks that all members are in the same call.
class Board {
public:
    using Post = Slot<slot_capacity>;

    struct Counters {
        std::uint64_t steps = 0;
        std::uint64_t remote_slots = 0;  ///< read; a short one is a single cache line
    };

    Board(Runtime& runtime, PeSet pes, std::vector<Occupant> members);

    /// What this member's next step will post.
    [[nodiscard]] std::byte* next_payload() const {
        return post_of(me_, counters_.steps + 1).payload.data();
    }

    /// Returns, with the union of the calls' flags, once every member has posted.
    std::uint8_t step(const Call& call);

    /// A step that also combines the accumulators in all payloads, in an order that depends only
    /// on the size of the team where that matters. They must fit `result_capacity`.
    void combine(const Call& call, const Reducer& reducer, void* result);

    /// What a member posted for the last step. Valid until this member's next step begins.
    [[nodiscard]] Post& posted(int member) {
        counters_.remote_slots += member != me_ ? 1 : 0;
        return post_of(member, counters_.steps);
    }

    [[nodiscard]] const Counters& counters() const { return counters_; }
    [[nodiscard]] const std::vector<Occupant>& members() const { return members_; }

private:
    template <bool combining>
    std::uint8_t run(const Call& call, const Reducer* reducer, void* result);

    template <typename AnySlot>
    const AnySlot& await(int member, const AnySlot& slot, Doorbell& bell, const Call& call);

    [[noreturn]] void report_mismatch(int member, const Call& own, const Call& theirs) const;

    [[nodiscard]] TeamArea& area_of(int member) const {
        return *members_[static_cast<std::size_t>(member)].area;
    }
    [[nodiscard]] Post& post_of(int member, std::uint64_t step) const {
        return area_of(member).posts[step % 2];
    }

    Runtime& runtime_;
    PeSet pes_;
    int me_;
    std::vector<Occupant> members_;
    Schedule by_place_;
    Schedule by_rank_;
    Counters counters_;
};

}  // namespace isomem
