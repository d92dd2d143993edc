// What the Fortran API of 1.4 needs beyond the C routines.
#pragma once

#include "capi/collectives.hpp"
#include "capi/contexts.hpp"
#include "capi/reductions.hpp"
#include "capi/rma.hpp"
#include "capi/setup.hpp"
#include "capi/waits.hpp"

namespace isomem::capi {

/// An array of default integers may start halfway between two longs, and then does so on every PE.
inline long* longs_in(int* sync) noexcept {
    return reinterpret_cast<long*>(is_aligned(sync, sizeof(long)) ? sync : sync + 1);
}

/// Whether the local buffer of a non-blocking call may stay in use after the call. Without an
/// interface, the compiler takes no call to keep an address: it frees its copy of a section, and
/// holds a local variable in a register across the quiet. It does neither to symmetric memory.
inline bool outlasts_call(const void* buffer) noexcept {
    World* const world = current_world();
    return world != nullptr && world->runtime().routes.find(buffer, 1, Access::read).has_value();
}

void padded_name(char* name, std::size_t length) noexcept;

void set_short_lock(Routine routine, int* lock) noexcept;
int test_short_lock(Routine routine, int* lock) noexcept;
void clear_short_lock(Routine routine, int* lock) noexcept;

/// REAL*16 is IEEE 754's binary128, which on x86 is none of the C API's types.
void reduce_real16(Routine routine, ActiveSet set, void* dest, const void* source,
                   std::size_t count, ReduceOp op) noexcept;

/// These count words of 32 bits. A failure gives a negative status, or is an error if `aborts`.
void allocate_words(Routine routine, void** block, int words, int* status, bool aborts) noexcept;
void reallocate_words(Routine routine, void** block, int words, int* status, bool aborts) noexcept;
void release_words(Routine routine, void* block, int* status, bool aborts) noexcept;

}  // namespace isomem::capi
