#include "kernels/instruction_sets.hpp"

#include <array>
#include <cstddef>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace isomem {

InstructionSet best_instruction_set() noexcept {
#ifdef __x86_64__
    __builtin_cpu_init();  // we may run before the constructor that does this
    // Not every compiler's __builtin_cpu_supports knows F16C.
    unsigned features = 0;
    unsigned other = 0;
    if (__get_cpuid(1, &other, &other, &features, &other) == 0 || (features & bit_F16C) == 0)
        return InstructionSet::baseline;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
        return InstructionSet::avx512;
    }
    if (__builtin_cpu_supports("avx2")) return InstructionSet::avx2;
#endif
    return InstructionSet::baseline;
}

const char* name_of(InstructionSet set) noexcept {
    return std::array{"baseline", "AVX2", "AVX-512"}[static_cast<std::size_t>(set)];
}

}  // namespace isomem
