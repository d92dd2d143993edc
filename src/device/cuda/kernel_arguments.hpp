// What each of the library's own kernels is given. nvcc reads this as C++17.
#pragma once

#include <cstdint>

namespace isomem::cuda {

/// As the GPU sees it.
using Address = std::uint64_t;

struct AtomicArguments {
    /// Numbered as AtomicOp.
    enum Op : std::uint32_t { load, set, swap, compare_swap, add, bit_and, bit_or, bit_xor };

    Address word;
    Address earlier;  ///< 8 bytes, or 0 for none
    std::uint64_t operand;
    std::uint64_t expected;
    Op op;
    std::uint32_t width;
};

struct AwaitArguments {
    /// How the word may compare with the value, as bits.
    enum Outcome : std::uint32_t { below = 1, equal = 2, above = 4 };

    Address word;
    Address halted;
    std::uint64_t value;
    std::uint32_t accepted;
    std::uint32_t width;
};

/// The blocks of the destination do not overlap.
struct CopyArguments {
    Address dest;
    Address source;
    std::int64_t dest_stride;
    std::int64_t source_stride;
    std::uint64_t units_per_block;
    std::uint64_t units;
    std::uint32_t unit;  ///< 1, 2, 4, 8 or 16 bytes, to which everything is aligned
};

/// As a Move, with only the axes that are longer than 1, innermost first.
struct MoveArguments {
    struct Axis {
        std::uint64_t count;
        std::int64_t dest_step;
        std::int64_t source_step;
    };

    Address dest;
    Address source;  ///< 0 for zeros
    std::uint64_t elements;
    std::uint32_t dest_type;
    std::uint32_t source_type;
    std::uint32_t adds;
    std::uint32_t depth;
    Axis axes[8];  // NOLINT(modernize-avoid-c-arrays): std::array is not for a GPU
};

}  // namespace isomem::cuda
