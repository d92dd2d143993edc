// The kernel that device_bench.c times.
#include <isomem/launch.hpp>

namespace {

using namespace isomem::device;

ISOMEM_KERNEL void scatter(Handle world, long* dest, long words, long first, long count) {
    if (thread_index() != 0) return;
    for (long at = 0; at < count; ++at) p(world, dest + (at & (words - 1)), first + at, 1);
    quiet(world);
}

}  // namespace

/// Puts `count` numbers from `first` round PE 1's `words`, which are a power of two.
extern "C" void launch_scatter(long* dest, long words, long first, long count) {
    launch<scatter>({}, nullptr, handle(), dest, words, first, count);
}
