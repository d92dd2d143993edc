#include "capi/memory.hpp"

#include <bit>

namespace isomem::capi {
namespace {

/// The heap's routines are barriers, so they complete the default context first.
template <typename Request>
void* on_heap(Routine routine, bool has_work, Request request) noexcept {
    return guarded<Scope::collective>(routine, [&](World& world) -> void* {
        if (!has_work) return nullptr;
        const Deadline deadline = world.control_deadline();
        world.default_context().drain();
        const Heap::Outcome outcome = request(world.heap());
        if (!outcome.refusal.empty()) {
            explain(routine, outcome.refusal, world.runtime().rank,
                    outcome.is_first_to_refuse ? LogLevel::error : LogLevel::debug);
        }
        return outcome.block;
    });
}

}  // namespace

void* allocate(Routine routine, std::size_t size, long /*hints*/) noexcept {
    return on_heap(routine, size != 0, [&](Heap& heap) { return heap.allocate(size, 0, false); });
}

void* allocate_zeroed(Routine routine, std::size_t count, std::size_t size) noexcept {
    return on_heap(routine, count != 0 && size != 0, [&](Heap& heap) {
        // As with calloc, a product that overflows is a request that cannot be met.
        std::size_t bytes = 0;
        const bool overflows = __builtin_mul_overflow(count, size, &bytes);
        Heap::Outcome outcome = heap.allocate(overflows ? SIZE_MAX : bytes, 0, true);
        if (overflows && !outcome.refusal.empty()) {
            outcome.refusal = text("cannot allocate ", count, " elements of ", size,
                                   " bytes: the size overflows");
        }
        return outcome;
    });
}

void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t size) noexcept {
    return on_heap(routine, size != 0, [&](Heap& heap) {
        if (!std::has_single_bit(alignment)) {
            fail(Fault::misuse, "alignment ", alignment,
                 " is not a power of two; it is the first argument, and the size the second");
        }
        return heap.allocate(size, alignment, false);
    });
}

void* reallocate(Routine routine, void* block, std::size_t size) noexcept {
    if (block == nullptr) return allocate(routine, size);
    if (size != 0) {
        return on_heap(routine, true, [&](Heap& heap) { return heap.reallocate(block, size); });
    }
    release(routine, block);
    return nullptr;
}

void release(Routine routine, void* block) noexcept {
    if (block == nullptr) return;
    on_heap(routine, true, [&](Heap& heap) {
        heap.release(block);
        return Heap::Outcome{};
    });
}

}  // namespace isomem::capi
