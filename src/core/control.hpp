// The layout of the control region: what each PE shows to the others on its node.
// It starts as zeros, and changing it changes the protocol version.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/arithmetic.hpp"
#include "base/cpu.hpp"
#include "base/doorbell.hpp"
#include "core/call.hpp"
#include "core/insight/wait_record.hpp"

namespace isomem {

enum class Condition : std::uint32_t { sound, breaking, broken };

/// A PE's state as a whole. Any PE of the node may mark it, and the first mark of each kind stays.
struct alignas(4 * kib) Presence {
    void mark_broken(std::string_view why) noexcept;
    void mark_stopping(int status) noexcept;
    void mark_aborted() noexcept;

    [[nodiscard]] bool is_broken() const noexcept {
        return condition.load(std::memory_order_acquire) == Condition::broken;
    }
    /// A plain word that is zero while the world is sound, for waits that know nothing of us.
    [[nodiscard]] const std::uint32_t* halted() const noexcept {
        static_assert(static_cast<int>(Condition::sound) == 0);
        return reinterpret_cast<const std::uint32_t*>(&condition);
    }
    [[nodiscard]] std::optional<int> stop_status() const noexcept;

    Doorbell bell;      ///< for the waits that belong to no team
    Doorbell staging;   ///< rung with each request to the device
    Doorbell channels;  ///< rung with each message about registered memory
    Doorbell sentinel;  ///< rung with each mark

    alignas(no_false_sharing) std::atomic<Condition> condition;
    std::atomic<std::uint64_t> stop;  ///< the status in the low half, once the high one is set
    std::atomic<bool> is_aborted;
    std::array<char, 3 * kib> cause;  ///< valid once broken; it may hold a table of waits

    /// A long wait for one particular PE, by a process that has no other thread.
    struct alignas(no_false_sharing) Stall {
        std::atomic<std::uint64_t> episode;  ///< odd while it lasts
        std::atomic<std::uint64_t> polls;
        std::atomic<std::int32_t> awaited;
        std::array<char, 96> activity;
    } stall;

    std::atomic<std::int32_t> reporter;  ///< for Inquiry
    WaitSlots waits;
};

/// What a member posts for one step of a collective. A short payload shares the stamp's line.
template <std::size_t capacity>
struct alignas(no_false_sharing) Slot {
    std::atomic<std::uint64_t> stamp;  ///< the step's number, stored last
    Call call;
    alignas(32) std::array<std::byte, capacity> payload;
};

inline constexpr std::size_t slot_capacity = 32 * kib;
inline constexpr std::size_t result_capacity = 1 * kib;

/// Up to this many bytes, copying through a slot costs less than the second step that reading in
/// place needs.
inline constexpr std::size_t eager_limit = 1 * kib;

/// One member's part of a team's synchronisation space. Only that member writes its slots.
struct TeamArea {
    alignas(no_false_sharing) std::atomic<std::uint32_t> generation;  ///< counts the teams it left
    Doorbell child_posted;
    Doorbell result_posted;
    /// By parity, or a member that is slow to leave one step would wake those in the next.
    std::array<Doorbell, 2> roots_met;
    std::array<Slot<result_capacity>, 2> results;
    std::array<Slot<slot_capacity>, 2> posts;
};

struct Control {
    Presence presence;

    /// The areas follow the presence.
    TeamArea& area(std::size_t index) { return reinterpret_cast<TeamArea*>(this + 1)[index]; }
    static std::size_t size_with(std::size_t areas) {
        return sizeof(Control) + areas * sizeof(TeamArea);
    }
};

}  // namespace isomem
