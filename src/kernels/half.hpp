// The 16-bit floating types. The conversions have no branches, so that loops of them vectorise,
// and no subnormal float passes through the FPU, which a program may have set to flush them.
#pragma once

#include <bit>
#include <cstdint>

namespace isomem {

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
        const std::uint32_t is_subnormal = magnitude < 0x400 ? ~0U : 0U;
        return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                    (value.bits & 0x8000U) << 16);
    }

    /// Rounds to nearest, ties to even.
    [[gnu::always_inline]] static Float16 narrow(float value) noexcept {
        const auto bits = std::bit_cast<std::uint32_t>(value);
        const std::uint32_t magnitude = bits & 0x7fffffffU;
        const std::uint32_t rounded = magnitude + 0xfff + (magnitude >> 13 & 1);
        std::uint32_t normal = (rounded - ((127 - 15) << 23)) >> 13;
        normal = magnitude >= 0x477ff000 ? 0x7c00 : normal;
        normal = magnitude > 0x7f800000 ? 0x7e00 | (magnitude >> 13 & 0x3ff) : normal;
        // A float near one half has the subnormals' unit, 2^-24, in its last place.
        const std::uint32_t subnormal =
            std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
        const std::uint32_t is_subnormal = magnitude < 0x38800000 ? ~0U : 0U;
        return {static_cast<std::uint16_t>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                                           (bits >> 16 & 0x8000))};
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
