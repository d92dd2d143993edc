// The one protocol under all collectives on a node: each member posts a slot, and learns that all
// have.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/control.hpp"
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

    Board(Runtime& runtime, std::vector<Occupant> members, int me);
    Board(const Board&) = delete;
    Board& operator=(const Board&) = delete;

    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] int me() const { return me_; }
    [[nodiscard]] int pe_of(int member) const { return members_[static_cast<unsigned>(member)].pe; }
    [[nodiscard]] const Routes& routes() const { return runtime_.routes; }

    /// Room for an entry about each member, so that a collective need not allocate.
    struct Scratch {
        std::vector<const std::byte*> sources;
        std::vector<std::byte*> dests;
        std::vector<std::size_t> offsets;
    };
    [[nodiscard]] Scratch& scratch() { return scratch_; }

    /// What this member's next step will post.
    [[nodiscard]] std::byte* next_payload() const { return next_->payload.data(); }

    /// Returns, with the union of the calls' flags, once every member has posted.
    [[gnu::always_inline]] std::uint8_t step(const Call& call) {
        if (!is_flat()) [[unlikely]] {
            return step_through_trees(Call(call), nullptr, nullptr);
        }
        post(call, call.flags);
        return meet(call, call.flags, other_roots_);
    }

    /// A step that also combines the accumulators in all payloads, in an order that depends only
    /// on the size of the team where that matters. They must fit `result_capacity`. `own` is a
    /// copy of this member's, and does not overlap the result.
    [[gnu::always_inline]] void combine(const Call& call, const Reducer& reducer, const void* own,
                                        void* result) {
        if (!is_flat()) [[unlikely]] {
            step_through_trees(Call(call), &reducer, result);
            return;
        }
        step(call);
        combine_roots(by_rank_.roots, reducer, call.count, own, result);
    }

    /// What a member posted for the last step. Valid until this member's next step begins.
    /// Reading our own slot costs a miss, since its line has moved to those who read it.
    [[nodiscard]] Post& posted(int member) {
        counters_.remote_slots += member != me_ ? 1 : 0;
        return post_of(member);
    }

    [[nodiscard]] const Counters& counters() const { return counters_; }
    [[nodiscard]] const std::vector<Occupant>& members() const { return members_; }

private:
    /// The roots of a schedule but for this member, and the bells on which they sleep.
    struct Roots {
        std::vector<int> others;
        Doorbell* bells;
    };

    // A small team's step lies between one cache-line hand-over and the next, where every
    // instruction counts, so it is all inline and its rare cases take their arguments by value.

    [[nodiscard]] bool is_flat() const { return size_ <= Schedule::group_size; }

    [[gnu::always_inline]] void post(const Call& call, std::uint8_t flags) {
        runtime_.health.check();
        const std::uint64_t step = counters_.steps + 1;
        publish(*next_, call, flags, step);
        counters_.steps = step;
        std::swap(last_posts_, next_posts_);
        next_ = next_posts_[static_cast<unsigned>(me_)];
    }

    template <typename AnySlot>
    [[gnu::always_inline]] static void publish(AnySlot& slot, Call call, std::uint8_t flags,
                                               std::uint64_t step) {
        call.flags = flags;
        slot.call = call;
        slot.stamp.store(step, std::memory_order_release);
    }

    [[gnu::always_inline]] std::uint8_t meet(const Call& call, std::uint8_t flags,
                                             const Roots& roots) {
        Doorbell& bell = roots.bells[counters_.steps % 2];
        for (const int root : roots.others) {
            flags |= await(root, post_of(root), counters_.steps, bell, call);
        }
        // Nobody needs our other slot now, and fetching it overlaps with whatever the caller does.
        prepare_to_write(next_);
        bell.ring();  // only the last to come has no wait, so it alone need wake the others
        return flags;
    }

    /// Gives the flags in the slot.
    template <typename AnySlot>
    [[gnu::always_inline]] std::uint8_t await(int member, const AnySlot& slot, std::uint64_t step,
                                              Doorbell& bell, const Call& call) {
        const std::atomic<std::uint64_t>& stamp = slot.stamp;
        if (!runtime_.waiter.spin([&] { return stamp.load(std::memory_order_acquire) == step; }))
            [[unlikely]] {
            await_slowly(member, stamp, step, bell, Call(call));
        }
        ++counters_.remote_slots;
        if (!call.matches(slot.call)) [[unlikely]] {
            report_mismatch(Call(call), pe_of(member), slot.call);
        }
        return slot.call.flags;
    }

    [[gnu::always_inline]] void combine_roots(std::span<const int> roots, const Reducer& reducer,
                                              std::size_t count, const void* own,
                                              void* result) const {
        const auto operand = [&](int root) {
            return root == me_ ? own : post_of(root).payload.data();
        };
        const void* total = operand(roots[0]);
        if (roots.size() == 1) return copy_bytes(result, total, count * reducer.accumulator_size);
        for (const int root : roots.subspan(1)) {
            reducer.combine(result, total, operand(root), count);
            total = result;
        }
    }

    /// Combines only if there is a reducer.
    std::uint8_t step_through_trees(const Call& call, const Reducer* reducer, void* result);
    void await_slowly(int member, const std::atomic<std::uint64_t>& stamp, std::uint64_t step,
                      Doorbell& bell, const Call& call);

    [[nodiscard]] Roots roots_of(const Schedule& schedule) const;

    [[nodiscard]] TeamArea& area_of(int member) const {
        return *members_[static_cast<unsigned>(member)].area;
    }
    [[nodiscard]] Post& post_of(int member) const {
        return *last_posts_[static_cast<unsigned>(member)];
    }

    Runtime& runtime_;
    int size_;
    int me_;
    std::vector<Occupant> members_;
    TeamArea& own_;
    std::vector<Post*> posts_;  // every member's even slot, then every odd one
    Post** last_posts_ = nullptr;
    Post** next_posts_ = nullptr;
    Post* next_;
    Counters counters_;
    Schedule by_rank_;
    Schedule by_place_;
    Roots other_roots_;
    Roots other_roots_by_place_;
    Scratch scratch_;
};

}  // namespace isomem
