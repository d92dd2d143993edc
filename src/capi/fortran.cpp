#include "capi/fortran.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "capi/memory.hpp"
#include "core/short_lock.hpp"

namespace isomem::capi {
namespace {

#ifdef __SIZEOF_FLOAT128__
using Real16 = __float128;
#else
using Real16 = long double;
#endif

Real16 combine(ReduceOp op, Real16 left, Real16 right) {
    if (op == ReduceOp::sum) return left + right;
    if (op == ReduceOp::product) return left * right;
    if (__builtin_isnan(left)) return left;
    return (op == ReduceOp::max ? left >= right : left <= right) ? left : right;
}

/// The standard's codes.
enum class HeapStatus {
    moved = 1,
    done = 0,
    bad_length = -1,
    no_memory = -2,
    outside = -3,
    already_free = -4,
    inside_block = -5,
};

const char* reason_for(HeapStatus status) {
    switch (status) {
        case HeapStatus::bad_length: return "the length must be at least 1 word of 32 bits";
        case HeapStatus::no_memory: return "the symmetric heap has no room for that length";
        case HeapStatus::outside: return "the address is not in the symmetric heap";
        case HeapStatus::already_free: return "the block is free already";
        default: return "the address is not the start of its block";
    }
}

HeapStatus check_block(World& world, const void* block) {
    switch (world.heap().standing_of(block)) {
        case Heap::Standing::starts_block: return HeapStatus::done;
        case Heap::Standing::inside_block: return HeapStatus::inside_block;
        case Heap::Standing::unused: return HeapStatus::already_free;
        default: return HeapStatus::outside;
    }
}

template <typename Request>
void with_status(Routine routine, int* status, bool aborts, Request request) noexcept {
    guarded<Scope::collective>(routine, [&](World& world) {
        const HeapStatus outcome = request(world);
        *status = static_cast<int>(outcome);
        if (*status < 0 && aborts) {
            fail(outcome == HeapStatus::no_memory ? Fault::exhausted : Fault::misuse,
                 reason_for(outcome), "; with abort = 0 the status would be ", *status);
        }
    });
}

std::size_t bytes_of(int words) { return static_cast<std::size_t>(words) * 4; }

}  // namespace

void padded_name(char* name, std::size_t length) noexcept {
    std::memset(name, ' ', length);
    std::string_view(SHMEM_VENDOR_STRING).copy(name, length);
}

void set_short_lock(Routine routine, int* lock) noexcept {
    guarded(routine, [&](World& world) { ShortLock(world.default_context(), lock).set(); });
}

int test_short_lock(Routine routine, int* lock) noexcept {
    const bool taken = guarded(
        routine, [&](World& world) { return ShortLock(world.default_context(), lock).try_set(); });
    return taken ? 0 : 1;
}

void clear_short_lock(Routine routine, int* lock) noexcept {
    guarded(routine, [&](World& world) { ShortLock(world.default_context(), lock).clear(); });
}

void reduce_real16(Routine routine, ActiveSet set, void* dest, const void* source,
                   std::size_t count, ReduceOp op) noexcept {
    among(routine, set, [&](Team& team) {
        const std::size_t bytes = bytes_in(count, sizeof(Real16));
        collective::step(team, {bytes, static_cast<int>(op), Collective::reduce});
        // Every member combines all contributions in team order, a piece at a time.
        const auto members = static_cast<std::size_t>(team.size());
        const std::size_t piece = std::max<std::size_t>(64 * kib / members, 1);
        std::vector<Real16> all(std::min(piece, count) * members);
        for (std::size_t first = 0; first < count; first += piece) {
            const std::size_t length = std::min(piece, count - first);
            const std::size_t offset = first * sizeof(Real16);
            collective::fcollect(team, all.data(), collective::as_bytes(source) + offset,
                                 length * sizeof(Real16));
            for (std::size_t at = length; at < length * members; ++at) {
                all[at % length] = combine(op, all[at % length], all[at]);
            }
            std::memcpy(collective::as_bytes(dest) + offset, all.data(), length * sizeof(Real16));
        }
    });
}

void allocate_words(Routine routine, void** block, int words, int* status, bool aborts) noexcept {
    with_status(routine, status, aborts, [&](World& /*world*/) {
        if (words < 1) return HeapStatus::bad_length;
        *block = allocate(routine, bytes_of(words));
        return *block != nullptr ? HeapStatus::done : HeapStatus::no_memory;
    });
}

void reallocate_words(Routine routine, void** block, int words, int* status, bool aborts) noexcept {
    with_status(routine, status, aborts, [&](World& world) {
        if (words < 1) return HeapStatus::bad_length;
        if (const HeapStatus found = check_block(world, *block); found != HeapStatus::done) {
            return found;
        }
        void* const resized = reallocate(routine, *block, bytes_of(words));
        if (resized == nullptr) return HeapStatus::no_memory;
        return std::exchange(*block, resized) == resized ? HeapStatus::done : HeapStatus::moved;
    });
}

void release_words(Routine routine, void* block, int* status, bool aborts) noexcept {
    with_status(routine, status, aborts, [&](World& world) {
        const HeapStatus found = check_block(world, block);
        if (found == HeapStatus::done) release(routine, block);
        return found;
    });
}

}  // namespace isomem::capi

/// How the module's glue, in bindings/fortran, gives a mistake to the error handler.
extern "C" void isomem_refuse(const char* routine, const char* reason, int code,
                              int is_collective) noexcept {
    using namespace isomem;
    try {
        throw Error(static_cast<Fault>(code - capi::code_of(Fault::misuse)), reason);
    } catch (...) {
        const auto scope = is_collective != 0 ? capi::Scope::collective : capi::Scope::local;
        capi::report_failure(routine, scope, current_world());
    }
}
