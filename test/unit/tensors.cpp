// The arithmetic of tensors on every instruction set that this CPU has, and their way over TCP.
#include <algorithm>
#include <cmath>
#include <isomem/tensor/elements.hpp>
#include <limits>
#include <random>
#include <vector>

#include "kernels/convert.hpp"
#include "tensor/transfers.hpp"
#include "thread_job.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

constexpr std::array tensor_elements{Element::int8,    Element::uint8,   Element::int32,
                                     Element::int64,   Element::float16, Element::bfloat16,
                                     Element::float32, Element::float64};

/// It holds every value of every type exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <typename Visit>
void with_element(Element element, Visit visit) {
    device::detail::with_type(device::detail::Type(element), visit);
}

Exact exact_at(Element element, const std::vector<std::byte>& array, std::size_t index) {
    Exact exact = 0;
    with_element(element, [&]<typename T>(T value) {
        std::memcpy(&value, array.data() + index * sizeof value, sizeof value);
        if constexpr (std::is_class_v<T>) {
            exact = T::widen(value);
        } else {
            exact = static_cast<Exact>(value);
        }
    });
    return exact;
}

/// By the definitions, and with none of the library's arithmetic.
Exact nearest_in(Element element, Exact value) {
    if (element < Element::float16) {
        const Exact range = std::ldexp(Exact{1}, 8 * static_cast<int>(size_of(element)));
        const Exact low = element == Element::uint8 ? 0 : -range / 2;
        return std::isnan(value) ? 0 : std::clamp(std::nearbyint(value), low, low + range - 1);
    }
    constexpr std::array<std::pair<int, int>, 4> formats{
        {{11, 15}, {8, 127}, {24, 127}, {53, 1023}}};
    const auto [digits, highest] =
        formats[static_cast<int>(element) - static_cast<int>(Element::float16)];
    if (!std::isfinite(value) || value == 0) return value;
    const int unit = std::max(std::ilogb(value), 1 - highest) - digits + 1;
    const Exact rounded = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
    return std::abs(rounded) < std::ldexp(Exact{1}, highest + 1) ? rounded
                                                                 : std::copysign(HUGE_VALL, value);
}

/// Any bits; and ties of every type, with their neighbours, at which a second rounding would err.
std::vector<std::byte> hard_cases(Element element, std::size_t count) {
    std::mt19937_64 random(static_cast<unsigned>(element));
    std::vector<std::byte> made(count * size_of(element));
    for (std::size_t at = 0; at < count; ++at) {
        std::uint64_t bits = random();
        const int digits = std::array{1, 7, 8, 9, 11, 24, 53}[random() % 7];
        const Exact tie =
            std::ldexp(Exact(random() >> (64 - digits) | 1ULL << (digits - 1)) + 0.5L,
                       at % 4 == 0 ? 0 : static_cast<int>(random() % 104) - 40 - digits);
        with_element(element, [&]<typename T>(T /*zero*/) {
            if constexpr (!std::is_class_v<T>) {
                const auto value = static_cast<T>(nearest_in(element, bits % 2 != 0 ? tie : -tie));
                if (at % 3 == 0) return;
                std::memcpy(&bits, &value, sizeof value);
                bits += random() % 3 - 1;
            }
        });
        std::memcpy(made.data() + at * size_of(element), &bits, size_of(element));
    }
    return made;
}

void assert_same(Exact actual, Exact expected, Element to, Element from, Exact given) {
    if (std::isnan(expected) ? std::isnan(actual) : actual == expected) return;
    print_error("%La of %s gave %La of %s, and not %La\n", given, name_of(from), actual,
                name_of(to), expected);
    _fail(__FILE__, __LINE__);
}

template <typename Check>
void for_each_set_and_pair(Check check) {
    for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set) {
        for (const Element from : tensor_elements) {
            for (const Element to : tensor_elements) check(InstructionSet(set), to, from);
        }
    }
}

UNIT_TEST(every_conversion_of_a_tensor_rounds_once_to_the_nearest) {
    constexpr std::size_t count = 3001;
    for_each_set_and_pair([](InstructionSet set, Element to, Element from) {
        const std::vector<std::byte> given = hard_cases(from, count);
        std::vector<std::byte> made(count * size_of(to));
        converter(to, from, set)(made.data(), given.data(), count);
        for (std::size_t at = 0; at < count; ++at) {
            const Exact value = exact_at(from, given, at);
            assert_same(exact_at(to, made, at), nearest_in(to, value), to, from, value);
        }
    });
}

UNIT_TEST(every_sum_of_a_tensor_rounds_once_or_wraps_around) {
    constexpr std::size_t count = 3001;
    for_each_set_and_pair([](InstructionSet set, Element to, Element from) {
        assert_int_equal(adder(to, from, set) != nullptr, goes_into(from, to));
        if (!goes_into(from, to)) return;
        const std::vector<std::byte> given = hard_cases(from, count + 1);
        const std::vector<std::byte> before = hard_cases(to, count);
        std::vector<std::byte> sums = before;
        adder(to, from, set)(sums.data(), given.data() + size_of(from), count);
        for (std::size_t at = 0; at < count; ++at) {
            const Exact left = exact_at(to, before, at);
            const Exact right = exact_at(from, given, at + 1);
            const Exact range = std::ldexp(Exact{1}, 8 * static_cast<int>(size_of(to)));
            const Exact sum = exact_at(to, sums, at);
            if (to < Element::float16) {
                assert_true(std::fmod(left + right - sum, range) == 0);
            } else {
                const double of_doubles = static_cast<double>(left) + static_cast<double>(right);
                assert_same(sum, nearest_in(to, of_doubles), to, from, right);
            }
        }
    });
}

UNIT_TEST(a_strided_view_is_one_operation_over_tcp) {
    const auto body = [](World& world) {
        constexpr std::array<std::size_t, 4> shape{9, 8, 7, 60};
        const auto form = tensor::Form::checked(Element::float32, 4, shape.data(), nullptr);
        const tensor::Tensor& whole =
            **world.tensors().create(&world.world_team(), form, false).tensor;
        const Extents counts{1, 1, 1, 1, 8, 7, 6, 50};
        const tensor::View view(whole,
                                tensor::Window::whole(4, form.shape).narrowed(counts, {}, {}));
        std::vector<float> values(volume(counts), 1);
        const tensor::Local local(Strided::packed(values.data(), Element::float32, counts), view,
                                  nullptr);

        // A ticket grows alike with each operation, so two sums of 0 bracket those between them.
        Transport& network = *world.runtime().routes.network();
        const auto ticket = [&] {
            return network.atomic(whole.on(1), {AtomicOp::add, 4}, nullptr).ticket;
        };
        const auto span_of = [&](auto operation) {
            const Ticket before = ticket();
            operation();
            return ticket() - before;
        };
        if (world.runtime().rank == 0) {
            const Ticket of_one = span_of(ticket);
            for (const auto update : {tensor::Update::set, tensor::Update::add})
                assert_int_equal(span_of([&] { tensor::Put(view, local, 1, update).run(); }),
                                 of_one);
            assert_int_equal(span_of([&] { tensor::Get(local, view, 1).run(); }), of_one);
            assert_int_equal(std::ranges::count(values, 2), values.size());
        }
        barrier(world);
    };
    run_job(2, body, [](int /*pe*/, WorldOptions& options) {
        options.settings.transports = {.shm = false, .verbs = false};
    });
}

}  // namespace
}  // namespace isomem::unit
