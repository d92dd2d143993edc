// The 16-bit floating types. The conversions have no branches, so that loops of them vectorise,
// and no subnormal float passes through the FPU, which a program may have set to flush them.
#pragma once

#include "../device/platform.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

/// For numbers below 2^31. A comparison would tempt the compiler into a branch.
ISOMEM_IN_KERNEL U32 all_ones_if_below(U32 left, U32 right) {
    return static_cast<U32>(static_cast<int>(left - right) >> 31);
}

}  // namespace detail

/// IEEE 754 binary16: 5 bits of exponent and 10 of fraction.
struct Float16 {
    unsigned short bits;

    static ISOMEM_IN_KERNEL float widen(Float16 value) {
        constexpr U32 rebias = (127 - 15) << 23;
        const U32 magnitude = value.bits & 0x7fffU;
        const U32 normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * rebias : rebias);
        const auto subnormal =
            detail::bit_cast<U32>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
        const U32 is_subnormal = detail::all_ones_if_below(magnitude, 0x400);
        return detail::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                       (value.bits & 0x8000U) << 16);
    }

    /// Rounds to nearest, ties to even.
    static ISOMEM_IN_KERNEL Float16 narrow(float value) {
        const auto bits = detail::bit_cast<U32>(value);
        const U32 magnitude = bits & 0x7fffffffU;
        constexpr U32 beyond = 0x47800000;  // 65536, which becomes infinity
        const U32 finite = magnitude < beyond ? magnitude : beyond;
        const U32 normal = (finite + 0xfff + (finite >> 13 & 1) - ((127 - 15) << 23)) >> 13;
        // A float near one half has the subnormals' unit, 2^-24, in its last place.
        const U32 subnormal =
            detail::bit_cast<U32>(detail::bit_cast<float>(finite) + 0.5F) - 0x3f000000;
        const U32 is_subnormal = detail::all_ones_if_below(magnitude, 0x38800000);
        const U32 nan_bit = detail::all_ones_if_below(0x7f800000, magnitude) & 0x200;
        return {static_cast<unsigned short>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                            nan_bit | (bits >> 16 & 0x8000))};
    }
};

/// The upper half of a float.
struct Bfloat16 {
    unsigned short bits;

    static ISOMEM_IN_KERNEL float widen(Bfloat16 value) {
        return detail::bit_cast<float>(U32{value.bits} << 16);
    }

    /// Rounds to nearest, ties to even.
    static ISOMEM_IN_KERNEL Bfloat16 narrow(float value) {
        const auto bits = detail::bit_cast<U32>(value);
        const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000;
        const U32 rounded = is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
        return {static_cast<unsigned short>(rounded >> 16)};
    }
};

}  // namespace isomem::ISOMEM_BACK_END
