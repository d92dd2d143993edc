// The comparisons that waits make.
#pragma once

#include <type_traits>

#include "base/error.hpp"

namespace isomem {

/// Numbered as the SHMEM_CMP_ constants.
enum class Comparison { equal = 1, not_equal, greater, greater_equal, less, less_equal };

[[gnu::always_inline]] inline void require_comparison(Comparison comparison) {
    if (comparison < Comparison::equal || comparison > Comparison::less_equal) [[unlikely]] {
        fail(Fault::misuse, "comparison ", static_cast<int>(comparison),
             " is none of the SHMEM_CMP_ constants");
    }
}

template <typename Word>
[[gnu::always_inline]] inline bool holds(Word word, Comparison comparison, Word value) {
    if constexpr (std::is_floating_point_v<Word>) {
        if (__builtin_isunordered(word, value)) return comparison == Comparison::not_equal;
    }
    // A bit for each comparison that accepts the outcome; no branch depends on the comparison.
    const unsigned accepting = word < value ? 0b1100100U : word == value ? 0b1010010U : 0b0011100U;
    return (accepting >> static_cast<unsigned>(comparison) & 1) != 0;
}

}  // namespace isomem
