// The loops behind a Reducer. Each is written once and inlined into a function for each
// instruction set, where the compiler vectorises it.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "kernels/element.hpp"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // long double has no vectors
#endif

namespace isomem::loops {

template <typename Real>
struct Complex {
    Real real;
    Real imaginary;
};

template <typename T>
inline constexpr bool is_complex = false;
template <typename Real>
inline constexpr bool is_complex<Complex<Real>> = true;

// A complex number moves part by part, since a copy of the whole would stop vectorisation.

template <typename T>
[[gnu::always_inline]] inline T load(const void* array, std::size_t index) {
    if constexpr (is_complex<T>) {
        using Real = decltype(T::real);
        return {load<Real>(array, 2 * index), load<Real>(array, 2 * index + 1)};
    } else {
        T value;
        std::memcpy(&value, static_cast<const std::byte*>(array) + index * sizeof value,
                    sizeof value);
        return value;
    }
}

template <typename T>
[[gnu::always_inline]] inline void store(void* array, std::size_t index, T value) {
    if constexpr (is_complex<T>) {
        store(array, 2 * index, value.real);
        store(array, 2 * index + 1, value.imaginary);
    } else {
        std::memcpy(static_cast<std::byte*>(array) + index * sizeof value, &value, sizeof value);
    }
}

/// Integer sums and products must be given unsigned types, which wrap.
template <ReduceOp op, typename T>
[[gnu::always_inline]] inline T apply(T left, T right) {
    if constexpr (is_complex<T> && op == ReduceOp::sum) {
        return {left.real + right.real, left.imaginary + right.imaginary};
    } else if constexpr (is_complex<T>) {
        return {left.real * right.real - left.imaginary * right.imaginary,
                left.real * right.imaginary + left.imaginary * right.real};
    } else if constexpr (op == ReduceOp::bit_and) {
        return left & right;
    } else if constexpr (op == ReduceOp::bit_or) {
        return left | right;
    } else if constexpr (op == ReduceOp::bit_xor) {
        return left ^ right;
    } else if constexpr (op == ReduceOp::sum) {
        return static_cast<T>(left + right);
    } else if constexpr (op == ReduceOp::product) {
        return static_cast<T>(1U * left * right);  // 1U: short operands must not become int
    } else {
        const T chosen = (op == ReduceOp::max ? right > left : right < left) ? right : left;
        if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(right) ? right : chosen;
        return chosen;
    }
}

template <typename T, ReduceOp op>
struct Combine {
    [[gnu::always_inline]] static void run(void* out, const void* left, const void* right,
                                           std::size_t count) {
        if (count == 1) return store(out, 0, apply<op>(load<T>(left, 0), load<T>(right, 0)));
            // An output that is one of the inputs must not send the loop to a scalar version.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
        for (std::size_t at = 0; at < count; ++at) {
            store(out, at, apply<op>(load<T>(left, at), load<T>(right, at)));
        }
    }
};

template <typename T, typename Accumulator>
struct Widen {
    [[gnu::always_inline]] static void run(void* out, const void* elements, std::size_t count) {
        for (std::size_t at = 0; at < count; ++at) {
            if constexpr (std::is_class_v<T>) {
                store(out, at, T::widen({load<decltype(T::bits)>(elements, at)}));
            } else {
                store(out, at, static_cast<Accumulator>(load<T>(elements, at)));
            }
        }
    }
};

template <typename T, typename Accumulator, bool average>
struct Narrow {
    [[gnu::always_inline]] static void run(void* out, const void* accumulators, std::size_t count,
                                           [[maybe_unused]] int members) {
        for (std::size_t at = 0; at < count; ++at) {
            auto value = load<Accumulator>(accumulators, at);
            if constexpr (is_complex<T>) {
                const auto divisor = static_cast<decltype(value.real)>(members);
                store(out, at, T{value.real / divisor, value.imaginary / divisor});
            } else {
                if constexpr (average) value /= static_cast<Accumulator>(members);
                if constexpr (std::is_class_v<T>) {
                    store(out, at, T::narrow(value).bits);
                } else {
                    store(out, at, static_cast<T>(value));
                }
            }
        }
    }
};

}  // namespace isomem::loops
