// A tensor's element types, and their arithmetic. The library and kernels both use this, so they
// round alike.
#pragma once

#include "../device/words.hpp"
#include "halves.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// Numbered as the SHMEMX_TYPE_ constants.
enum class Type : int {
    none = 0,
    int8 = 1,
    int32 = 3,
    int64 = 4,
    uint8 = 5,
    float16 = 9,
    bfloat16 = 10,
    float32 = 11,
    float64 = 12,
};

template <typename T>
constexpr Type type_of = Type::none;
template <>
inline constexpr Type type_of<signed char> = Type::int8;
template <>
inline constexpr Type type_of<int> = Type::int32;
template <>
inline constexpr Type type_of<long> = Type::int64;
template <>
inline constexpr Type type_of<long long> = Type::int64;
template <>
inline constexpr Type type_of<unsigned char> = Type::uint8;
template <>
inline constexpr Type type_of<Float16> = Type::float16;
template <>
inline constexpr Type type_of<Bfloat16> = Type::bfloat16;
template <>
inline constexpr Type type_of<float> = Type::float32;
template <>
inline constexpr Type type_of<double> = Type::float64;

template <typename T>
constexpr bool is_half = type_of<T> == Type::float16 || type_of<T> == Type::bfloat16;
template <typename T>
constexpr bool is_integer = type_of<T> < Type::float16;

/// Calls `visit` with a zero of that type. False if it is none of a tensor's.
template <typename Visit>
ISOMEM_IN_KERNEL bool with_type(Type type, Visit visit) {
    switch (type) {
        case Type::int8: visit(static_cast<signed char>(0)); return true;
        case Type::int32: visit(0); return true;
        case Type::int64: visit(0LL); return true;
        case Type::uint8: visit(static_cast<unsigned char>(0)); return true;
        case Type::float16: visit(Float16{}); return true;
        case Type::bfloat16: visit(Bfloat16{}); return true;
        case Type::float32: visit(0.0F); return true;
        case Type::float64: visit(0.0); return true;
        case Type::none: break;
    }
    return false;
}

/// Whether a put or a store may take such a source, which loses nothing on the way.
ISOMEM_IN_KERNEL constexpr bool goes_into(Type source, Type dest) {
    return source == dest ||
           (dest == Type::float32 && (source == Type::float16 || source == Type::bfloat16));
}

// The next two round to odd: the last bit tells that something was lost. A second rounding, to far
// fewer bits, then gives what a single one would.

ISOMEM_IN_KERNEL double rounded_to_odd(long long value) {
    constexpr long long exact = 1LL << 53;
    constexpr long long lost = 0x7ff;
    const long long coarse = (value & ~lost) | ((value & lost) != 0 ? lost + 1 : 0);
    return static_cast<double>(value > -exact && value < exact ? value : coarse);
}

ISOMEM_IN_KERNEL float rounded_to_odd(double value) {
    const auto nearest = static_cast<float>(value);
    const auto is_above = static_cast<U32>(nearest > value);
    const auto is_below = static_cast<U32>(nearest < value);
    const U32 bits = bit_cast<U32>(nearest);
    const U32 has_grown = bits >> 31 != 0 ? is_below : is_above;
    return bit_cast<float>((bits - has_grown) | is_above | is_below);
}

template <typename Real>
ISOMEM_IN_KERNEL Real nearest_whole(Real value) {
#ifdef __CUDACC__
    return rint(value);
#else
    if constexpr (sizeof(Real) == sizeof(float)) {
        return __builtin_rintf(value);
    } else {
        return __builtin_rint(value);
    }
#endif
}

template <typename Integer>
constexpr long long highest = type_of<Integer> == Type::uint8
                                  ? 255
                                  : static_cast<long long>(~U64{0} >> (65 - 8 * sizeof(Integer)));
template <typename Integer>
constexpr long long lowest = type_of<Integer> == Type::uint8 ? 0 : -highest<Integer> - 1;

template <typename To, typename Real>
ISOMEM_IN_KERNEL To nearest_integer(Real value) {
    constexpr auto beyond = static_cast<Real>(static_cast<U64>(highest<To>) + 1);
    constexpr auto floor = static_cast<Real>(lowest<To>);
    const Real whole = nearest_whole(value);
    const Real above_floor = whole < floor ? floor : whole;
    const auto within = static_cast<To>(above_floor < beyond ? above_floor : 0);  // 0 for a NaN
    return whole >= beyond ? static_cast<To>(highest<To>) : within;
}

/// The nearest value of the other type, with ties to even. A float that is too large becomes an
/// infinity, an integer stops at its type's end, and a NaN becomes the integer 0.
template <typename To, typename From>
ISOMEM_IN_KERNEL To convert(From value) {
    if constexpr (type_of<To> == type_of<From>) {
        return bit_cast<To>(value);
    } else if constexpr (is_half<From>) {
        return convert<To>(From::widen(value));
    } else if constexpr (is_half<To> && sizeof(From) == 8 && is_integer<From>) {
        return convert<To>(rounded_to_odd(static_cast<long long>(value)));
    } else if constexpr (is_half<To> && (sizeof(From) == 1 || type_of<From> == Type::float32)) {
        return To::narrow(static_cast<float>(value));
    } else if constexpr (is_half<To>) {
        return To::narrow(rounded_to_odd(static_cast<double>(value)));
    } else if constexpr (!is_integer<To>) {
        return static_cast<To>(value);
    } else if constexpr (!is_integer<From>) {
        return nearest_integer<To>(value);
    } else {
        constexpr auto low =
            static_cast<From>(lowest < To >> lowest<From> ? lowest<To> : lowest<From>);
        constexpr auto high =
            static_cast<From>(highest<To> < highest<From> ? highest<To> : highest<From>);
        const From above_low = value > low ? value : low;
        return static_cast<To>(above_low < high ? above_low : high);
    }
}

/// Integers wrap around.
template <typename T>
ISOMEM_IN_KERNEL T sum_of(T left, T right) {
    if constexpr (is_half<T>) {
        return T::narrow(T::widen(left) + T::widen(right));
    } else if constexpr (is_integer<T>) {
        return bit_cast<T>(
            static_cast<Bits<T>>(bit_cast<Bits<T>>(left) + bit_cast<Bits<T>>(right)));
    } else {
        return left + right;
    }
}

/// How a GPU adds. An element of under 4 bytes is changed through the word that holds it.
template <typename T>
ISOMEM_IN_KERNEL void add_atomically(T* element, T addend) {
#ifdef __CUDACC__
    if constexpr (!is_integer<T> && !is_half<T>) {
        atomicAdd_system(element, addend);
        return;
    }
#endif
    using Word = typename Unsigned<sizeof(T) == 8 ? 8 : 4>::Type;
    const auto within = static_cast<unsigned>(number_of(element) % sizeof(Word));
    auto* const word = reinterpret_cast<Word*>(reinterpret_cast<Byte*>(element) - within);
    if constexpr (is_integer<T> && sizeof(T) == sizeof(Word)) {
        apply(AtomicOp::add, word, bit_cast<Word>(addend));
    } else {
        const unsigned shift = 8 * within;
        const Word others = ~(Word{static_cast<Bits<T>>(~Word{0})} << shift);
        Word expected = 0;
        Word seen = load_relaxed(word);
        do {
            expected = seen;
            const T sum = sum_of(bit_cast<T>(static_cast<Bits<T>>(seen >> shift)), addend);
            seen = apply(AtomicOp::compare_swap, word,
                         (seen & others) | Word{bit_cast<Bits<T>>(sum)} << shift, expected);
        } while (seen != expected);
    }
}

}  // namespace isomem::ISOMEM_BACK_END::detail
