// What a member says about the collective that it is in, so that the others can compare.
#pragma once

#include <cstdint>
#include <string>

namespace isomem {

enum class Collective : std::uint8_t {
    sync,
    finalize,
    open_device,
    allocate,         ///< detail: the alignment; op: 1 in the device heap
    allocate_zeroed,  ///< likewise
    reallocate,       ///< detail: the block's offset; op: likewise
    release,          ///< likewise
    create_tensor,    ///< op: 1 in the device heap
    join_tensor,      ///< its team's part in that
    place_tensor,     ///< in memory that the program has
    destroy_tensor,   ///< such a one
    split_strided,    ///< count: the size; detail: the start and the stride
    split_2d,         ///< count: the row's length
    join_active_set,  ///< the first step of an active set that is new
    layout,           ///< count: an element's size; detail: the dest's stride
    broadcast,        ///< detail: the root
    gather,           ///< likewise
    scatter,          ///< likewise
    fcollect,
    alltoall,  ///< if strided, detail: the source's stride in bytes; op: the element's size
    reduce,
    reduce_scatter,
    inclusive_scan,
    exclusive_scan,
    // From here on, the members' counts may differ.
    collect,
    alltoall_counts,
};

struct Call {
    std::uint64_t count = 0;  ///< elements in a reduction, and otherwise bytes unless stated
    std::int64_t detail = 0;
    Collective collective = Collective::sync;
    std::uint8_t element = 0;
    std::uint8_t op = 0;
    // Not compared:
    std::uint8_t flags = 0;  ///< every member learns the union of these
    std::uint8_t note = 0;   ///< for those who read this member's slot
    // So that no byte is undefined when it travels. An array would keep a Call out of registers.
    std::uint8_t unused_byte = 0;
    std::uint16_t unused_bytes = 0;

    [[nodiscard, gnu::always_inline]] bool matches(const Call& other) const {
        // Given ==, GCC stores our bytes and loads them as one word, which stalls.
        const int differences =
            (static_cast<int>(collective) ^ static_cast<int>(other.collective)) |
            (element ^ other.element) | (op ^ other.op);
        return differences == 0 && detail == other.detail &&
               (count == other.count || collective >= Collective::collect);
    }
};

/// Such as "a broadcast".
const char* name_of(Collective collective);

/// Such as "a broadcast of 8 bytes from root 0".
std::string describe(const Call& call);

[[noreturn]] void report_mismatch(const Call& own, int pe, const Call& theirs);

}  // namespace isomem
