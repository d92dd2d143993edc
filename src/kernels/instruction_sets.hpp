// Compiles a loop once for each instruction set, so that one can be chosen at run time.
#pragma once

namespace isomem {

/// Every set gives the same bits. `baseline` is SSE2 on x86 and NEON on Arm.
enum class InstructionSet { baseline, avx2, avx512 };

InstructionSet best_instruction_set() noexcept;
const char* name_of(InstructionSet set) noexcept;

namespace loops {

struct Baseline {
    template <typename Loop, typename... Arguments>
    [[gnu::flatten]] static void run(Arguments... arguments) {
        Loop::run(arguments...);
    }
};

#ifdef __x86_64__
struct Avx2 {
    template <typename Loop, typename... Arguments>
    [[gnu::flatten, gnu::target("avx2,f16c")]] static void run(Arguments... arguments) {
        Loop::run(arguments...);
    }
};

struct Avx512 {
    template <typename Loop, typename... Arguments>
    [[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl,f16c")]] static void run(
        Arguments... arguments) {
        Loop::run(arguments...);
    }
};
#else
using Avx2 = Baseline;
using Avx512 = Baseline;
#endif

}  // namespace loops
}  // namespace isomem
