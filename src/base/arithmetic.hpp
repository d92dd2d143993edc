// Arithmetic on sizes that cannot overflow unnoticed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.hpp"

namespace isomem {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t gib = 1024 * mib;

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) {
    return value / unit + (value % unit != 0 ? 1 : 0);
}
constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
    return divide_up(value, unit) * unit;
}
constexpr std::size_t round_down(std::size_t value, std::size_t unit) {
    return value / unit * unit;
}

/// A name that PEs derive alike from the same two numbers.
constexpr std::uint64_t mix(std::uint64_t from, std::uint64_t label) {
    const auto scrambled = [](std::uint64_t bits) {
        for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + 1;
        return bits;
    };
    return scrambled(scrambled(from) + label);
}

/// The bytes in `count` elements. Fails if no object can be that large.
inline std::size_t bytes_in(std::size_t count, std::size_t element_size) {
    std::ptrdiff_t bytes = 0;
    if (__builtin_mul_overflow(count, element_size, &bytes)) [[unlikely]] {
        fail(Fault::misuse, "the size of ", count, " elements of ", element_size,
             element_size == 1 ? " byte" : " bytes", " overflows; is the count negative?");
    }
    return static_cast<std::size_t>(bytes);
}

}  // namespace isomem
