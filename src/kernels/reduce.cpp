#include "kernels/reduce.hpp"

#include <array>
#include <cstdint>
#include <isomem/tensor/elements.hpp>

#include "base/error.hpp"
#include "kernels/reduce_loops.hpp"

namespace isomem {
namespace {

using device::Bfloat16;
using device::Float16;
using loops::Avx2;
using loops::Avx512;
using loops::Baseline;

__extension__ using Int128 = __int128;

/// An integer average is summed in a wider type, so that it cannot overflow.
template <typename T, ReduceOp op>
constexpr auto accumulator_for() {
    if constexpr (device::detail::is_half<T>) {
        return float{};
    } else if constexpr (!std::is_integral_v<T> || op == ReduceOp::max || op == ReduceOp::min) {
        return T{};
    } else if constexpr (op == ReduceOp::average) {
        return std::conditional_t<sizeof(T) == 8, Int128, std::int64_t>{};
    } else {
        return std::make_unsigned_t<T>{};
    }
}

template <typename Set, typename T, ReduceOp op>
constexpr Reducer make_reducer() {
    constexpr bool bitwise = op <= ReduceOp::bit_xor;
    constexpr bool compares = op == ReduceOp::max || op == ReduceOp::min;
    Reducer reducer{};
    if constexpr ((!bitwise || std::is_integral_v<T>)&&!(compares && loops::is_complex<T>)) {
        using Accumulator = decltype(accumulator_for<T, op>());
        constexpr bool average = op == ReduceOp::average;
        reducer.element_size = sizeof(T);
        reducer.accumulator_size = sizeof(Accumulator);
        reducer.order_matters = !std::is_integral_v<T>;
        reducer.combine =
            &Set::template run<loops::Combine<Accumulator, average ? ReduceOp::sum : op>>;
        if constexpr (sizeof(Accumulator) != sizeof(T)) {
            reducer.widen = &Set::template run<loops::Widen<T, Accumulator>>;
        }
        if constexpr (sizeof(Accumulator) != sizeof(T) || average) {
            reducer.narrow = &Set::template run<loops::Narrow<T, Accumulator, average>>;
        }
    }
    return reducer;
}

template <typename Set, typename T>
constexpr auto by_operation() {
    using enum ReduceOp;
    return std::array{make_reducer<Set, T, bit_and>(), make_reducer<Set, T, bit_or>(),
                      make_reducer<Set, T, bit_xor>(), make_reducer<Set, T, max>(),
                      make_reducer<Set, T, min>(),     make_reducer<Set, T, sum>(),
                      make_reducer<Set, T, product>(), make_reducer<Set, T, average>()};
}

template <typename Set>
constexpr auto by_element() {
    // With AVX-512, GCC fuses a complex product's operations whatever it is told, which changes
    // bits.
    using ComplexSet = std::conditional_t<std::is_same_v<Set, Avx512>, Avx2, Set>;
    return std::array{by_operation<Set, std::int8_t>(),
                      by_operation<Set, std::int16_t>(),
                      by_operation<Set, std::int32_t>(),
                      by_operation<Set, std::int64_t>(),
                      by_operation<Set, std::uint8_t>(),
                      by_operation<Set, std::uint16_t>(),
                      by_operation<Set, std::uint32_t>(),
                      by_operation<Set, std::uint64_t>(),
                      by_operation<Set, Float16>(),
                      by_operation<Set, Bfloat16>(),
                      by_operation<Set, float>(),
                      by_operation<Set, double>(),
                      by_operation<Baseline, long double>(),
                      by_operation<ComplexSet, loops::Complex<float>>(),
                      by_operation<ComplexSet, loops::Complex<double>>()};
}

constexpr std::array reducers{by_element<Baseline>(), by_element<Avx2>(), by_element<Avx512>()};

}  // namespace

const Reducer::Table& Reducer::table_for(InstructionSet set) noexcept {
    return reducers[static_cast<std::size_t>(set)];
}

const Reducer::Table& Reducer::best_table = table_for(best_instruction_set());

void Reducer::refuse(Element element, ReduceOp op) {
    fail(Fault::misuse, "the type ", name_of(element), " has no ", name_of(op), " reduction");
}

}  // namespace isomem
