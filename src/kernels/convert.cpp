#include "kernels/convert.hpp"

#include <isomem/tensor/elements.hpp>
#include <type_traits>

#include "base/text.hpp"
#include "kernels/reduce_loops.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace isomem {
namespace {

using device::Float16;
using device::detail::Type;
using device::detail::type_of;
using device::detail::with_type;

static_assert(Type(Element::int8) == Type::int8 && Type(Element::uint8) == Type::uint8 &&
              Type(Element::int64) == Type::int64 && Type(Element::float16) == Type::float16 &&
              Type(Element::float64) == Type::float64);

// A 16-bit float moves as its bits, since a copy of a structure would stop vectorisation.

template <typename T>
T element_at(const void* array, std::size_t index) {
    if constexpr (std::is_class_v<T>) {
        return {loops::load<decltype(T::bits)>(array, index)};
    } else {
        return loops::load<T>(array, index);
    }
}

template <typename T>
void set_element(void* array, std::size_t index, T value) {
    if constexpr (std::is_class_v<T>) {
        loops::store(array, index, value.bits);
    } else {
        loops::store(array, index, value);
    }
}

template <typename To, typename From, bool adds>
struct EachElement {
    static void run(void* __restrict dest, const void* __restrict source, std::size_t count) {
        for (std::size_t at = 0; at < count; ++at) {
            To value = device::detail::convert<To>(element_at<From>(source, at));
            if constexpr (adds) value = device::detail::sum_of(element_at<To>(dest, at), value);
            set_element(dest, at, value);
        }
    }
};

#ifdef __x86_64__
/// Between float and Float16 the CPU has instructions, which the compiler would not find.
template <typename To, typename From, bool adds>
struct EightAtATime {
    template <typename T>
    [[gnu::target("avx,f16c")]] static __m256 load(const T* eight) {
        if constexpr (std::is_same_v<T, float>) {
            return _mm256_loadu_ps(eight);
        } else {
            return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(eight)));
        }
    }

    [[gnu::target("avx,f16c")]] static void run(void* dest, const void* source, std::size_t count) {
        auto* to = static_cast<To*>(dest);
        const auto* from = static_cast<const From*>(source);
        for (; count >= 8; count -= 8, to += 8, from += 8) {
            __m256 values = load(from);
            if constexpr (adds) values = load(to) + values;
            if constexpr (std::is_same_v<To, float>) {
                _mm256_storeu_ps(to, values);
            } else {
                _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                                 _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
            }
        }
        EachElement<To, From, adds>::run(to, from, count);
    }
};
#endif

template <typename To, typename From, bool adds>
RunLoop loop_for(InstructionSet set) {
    using Loop = EachElement<To, From, adds>;
    if (set == InstructionSet::baseline) return &loops::Baseline::run<Loop>;
#ifdef __x86_64__
    if constexpr ((std::is_same_v<From, Float16> && std::is_same_v<To, float>) ||
                  (std::is_same_v<To, Float16> &&
                   std::is_same_v<From, std::conditional_t<adds, Float16, float>>)) {
        return &EightAtATime<To, From, adds>::run;
    } else
#endif
    {
        return set == InstructionSet::avx2 ? RunLoop{&loops::Avx2::run<Loop>}
                                           : RunLoop{&loops::Avx512::run<Loop>};
    }
}

template <bool adds>
RunLoop find_loop(Element dest, Element source, InstructionSet set) {
    RunLoop found = nullptr;
    with_type(Type(dest), [&]<typename To>(To /*zero*/) {
        with_type(Type(source), [&]<typename From>(From /*zero*/) {
            if constexpr (!adds || device::detail::goes_into(type_of<From>, type_of<To>))
                found = loop_for<To, From, adds>(set);
        });
    });
    return found;
}

const InstructionSet best_set = best_instruction_set();

}  // namespace

bool is_tensor_element(Element element) noexcept {
    return with_type(Type(element), [](auto /*zero*/) {});
}

bool goes_into(Element source, Element dest) noexcept {
    return device::detail::goes_into(Type(source), Type(dest));
}

std::string why_not_into(Element source, Element dest) {
    return text("the source is of ", name_of(source), " and the tensor of ", name_of(dest),
                "; convert the source first, unless a 16-bit float goes into a float");
}

RunLoop converter(Element to, Element from, InstructionSet set) noexcept {
    return find_loop<false>(to, from, set);
}

RunLoop converter(Element to, Element from) noexcept { return converter(to, from, best_set); }

RunLoop adder(Element dest, Element source, InstructionSet set) noexcept {
    return find_loop<true>(dest, source, set);
}

RunLoop adder(Element dest, Element source) noexcept { return adder(dest, source, best_set); }

}  // namespace isomem
