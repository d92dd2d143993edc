// The 16-bit floating types. The conversions have no branches, so that loops of them vectorise,
// and no subnormal float passes through the FPU, which a program may have set to flush them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace isomem {

/// For numbers below 2^31. A comparison would tempt the compiler into a branch.
[[gnu::always_inline]] inline std::uint32_t all_ones_if_below(std::uint32_t left,
                                                              std::uint32_t right) noexcept {
    return static_cast<std::uint32_t>(static_cast<std::int32_t>(left - right) >> 31);
}

/// IEEE 754 binary16: 5 bits of exponent and 10 of fraction.
struct Float16 {
    std::uint16_t bits;

    [[gnu::always_inline]] static float widen(Float16 value) noexcept {
        constexpr std::uint32_t rebias = (127 - 15) << 23;
        const std::uint32_t magnitude = value.bits & 0x7fffU;
        const std::uint32_t normal =
            (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * rebias : rebias);
        const auto subnormal = std::bit_cast<std::uint32_t>(
            static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
        const std::uint32_t is_subnormal = all_ones_if_below(magnitude, 0x400);
        return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                    (value.bits & 0x8000U) << 16);
    }

    /// Rounds to nearest, ties to even.
    [[gnu::always_inline]] static Float16 narrow(float value) noexcept {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        const std::uint32_t magnitude = bits & 0x7fffffffU;
        const std::uint32_t finite = std::min(magnitude, 0x47800000U);  // 65536 becomes infinity
        const std::uint32_t normal =
            (finite + 0xfff + (finite >> 13 & 1) - ((127 - 15) << 23)) >> 13;
        // A float near one half has the subnormals' unit, 2^-24, in its last place.
        const std::uint32_t subnormal =
            std::bit_cast<std::uint32_t>(std::bit_cast<float>(finite) + 0.5F) - 0x3f000000;
        const std::uint32_t is_subnormal = all_ones_if_below(magnitude, 0x38800000);
        const std::uint32_t nan_bit = all_ones_if_below(0x7f800000, magnitude) & 0x200;
        return {static_cast<std::uint16_t>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                           nan_bit | (bits >> 16 & 0x8000))};
    }
};

/// The upper half of a float.
struct Bfloat16 {
    std::uint16_t bits;

    [[gnu::always_inline]] static float widen(Bfloat16 value) noexcept {
        return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
    }

    /// Rounds to nearest, ties to even.
    [[gnu::always_inline]] static Bfloat16 narrow(float value) noexcept {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000;
        const std::uint32_t rounded = is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
        return {static_cast<std::uint16_t>(rounded >> 16)};
    }
};

}  // namespace isomem
