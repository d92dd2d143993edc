// The copy, reduce and convert kernels, on every instruction set that this CPU has.
#include <algorithm>
#include <cmath>
#include <isomem/tensor/halves.hpp>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"
#include "kernels/reduce.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

using device::Bfloat16;
using device::Float16;

/// A 16-bit float's value, worked out from its definition.
double value_of(unsigned bits, int fraction_bits) {
    const int bias = (1 << (14 - fraction_bits)) - 1;
    const int exponent = static_cast<int>(bits >> fraction_bits);
    const unsigned fraction = bits & ((1U << fraction_bits) - 1);
    return std::ldexp(fraction + (exponent != 0 ? 1U << fraction_bits : 0),
                      std::max(exponent, 1) - bias - fraction_bits);
}

template <typename Half>
void check_conversions(int fraction_bits) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const unsigned infinite = 0x7fffU >> fraction_bits << fraction_bits;
    const auto widen = [](unsigned bits) {
        return Half::widen({static_cast<std::uint16_t>(bits)});
    };
    for (unsigned bits = 0; bits < infinite; ++bits) {
        const double value = value_of(bits, fraction_bits);
        assert_true(widen(bits) == value && widen(bits | 0x8000) == -value);
        const auto tie = static_cast<float>((value + value_of(bits + 1, fraction_bits)) / 2);
        assert_int_equal(Half::narrow(widen(bits | 0x8000)).bits, bits | 0x8000);
        assert_int_equal(Half::narrow(std::nextafter(tie, 0.0F)).bits, bits);
        assert_int_equal(Half::narrow(tie).bits, bits + bits % 2);
        assert_int_equal(Half::narrow(std::nextafter(tie, infinity)).bits, bits + 1);
    }
    assert_true(widen(infinite) == infinity);
    assert_int_equal(Half::narrow(infinity).bits, infinite);
    assert_true(std::isnan(widen(infinite + 1)));
    for (const std::uint32_t nan : {0x7f800001U, 0x7fffffffU, 0xffc00000U}) {
        assert_true(std::isnan(Half::widen(Half::narrow(std::bit_cast<float>(nan)))));
    }
}

UNIT_TEST(every_half_converts_exactly_and_ties_round_to_even) { check_conversions<Float16>(10); }
UNIT_TEST(every_bfloat16_converts_exactly_and_ties_round_to_even) {
    check_conversions<Bfloat16>(7);
}

/// Reduces three misaligned arrays. No byte is above 0x3f, which keeps floats finite.
std::vector<std::byte> reduce_noise(const Reducer& reducer) {
    constexpr std::size_t count = 2051;
    const std::size_t bytes = count * reducer.element_size;
    std::mt19937 random(count);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same for every set
    std::vector<std::byte> noise(3 * bytes + 1);
    for (std::byte& each : noise)
        each = static_cast<std::byte>((random() % 2 * 0x80) | (0x30 + random() % 16));
    std::vector<std::byte> result(bytes);
    const std::array<const std::byte*, 3> sources{&noise[1], &noise[1 + bytes],
                                                  &noise[1 + 2 * bytes]};
    reducer.reduce(std::array{result.data()}, sources, count);
    return result;
}

UNIT_TEST(every_instruction_set_gives_the_same_bits) {
    int compared = 0;
    for (int element = 1; element <= static_cast<int>(Element::complex128); ++element) {
        for (int op = 1; op <= static_cast<int>(ReduceOp::average); ++op) {
            const auto find = [&](InstructionSet set) {
                return Reducer::find(Element(element), ReduceOp(op), Reducer::table_for(set));
            };
            // Long double has one version, and padding.
            if (Element(element) == Element::long_double) continue;
            if (error_of([&] { find(InstructionSet::baseline); }) != "no error") continue;
            const auto expected = reduce_noise(find(InstructionSet::baseline));
            for (int set = 1; set <= static_cast<int>(best_instruction_set()); ++set) {
                assert_true(reduce_noise(find(InstructionSet(set))) == expected);
            }
            ++compared;
        }
    }
    assert_int_equal(compared, 8 * 8 + 4 * 5 + 2 * 3);
}

UNIT_TEST(a_bulk_copy_is_exact_at_any_alignment_and_overlap) {
    std::vector<std::uint32_t> words(20 * mib);
    auto* const bytes = reinterpret_cast<unsigned char*>(words.data());
    for (const std::size_t size : {bulk_copy_size, bulk_copy_size + 13, 33 * mib + 77}) {
        for (const auto [to, from] :
             {std::array<std::size_t, 2>{40 * mib + 3, 64}, {1, 40 * mib}, {1001, 7}, {7, 1001}}) {
            std::iota(words.begin(), words.end(), 0);
            const std::vector<unsigned char> expected(bytes + from, bytes + from + size);
            const std::array guards{bytes[to - 1], bytes[to + size]};
            copy_bytes(bytes + to, bytes + from, size);
            assert_int_equal(std::memcmp(bytes + to, expected.data(), size), 0);
            assert_true(guards == (std::array{bytes[to - 1], bytes[to + size]}));
        }
    }
}

}  // namespace
}  // namespace isomem::unit
