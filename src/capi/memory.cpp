#include "capi/memory.hpp"

#include <bit>

namespace isomem::capi {
namespace {

Heap& heap_of(World& world, int kind) {
    return is_device_heap(kind) ? world.devices().heap() : world.heap();
}

Heap& heap_of(World& world, const void* block) {
    Heap* const on_device = world.devices().open_heap();
    return on_device != nullptr && on_device->spans(block) ? *on_device : world.heap();
}

/// The heap's routines are barriers, so they complete the default context first. `which` is the
/// kind of heap, or a block in it.
template <typename Which, typename Request>
void* on_heap(Routine routine, Which which, bool has_work, Request request) noexcept {
    return guarded<Scope::collective>(routine, [&](World& world) -> void* {
        if (!has_work) return nullptr;
        const Deadline deadline = world.control_deadline();
        world.world_team().await_streams();
        world.default_context().drain();
        const Heap::Outcome outcome = request(heap_of(world, which));
        explain_refusal(routine, world, outcome);
        return outcome.block;
    });
}

}  // namespace

void explain_refusal(Routine routine, World& world, const Heap::Outcome& outcome) {
    if (outcome.refusal.empty()) return;
    explain(routine, outcome.refusal, world.runtime().rank,
            outcome.is_first_to_refuse ? LogLevel::error : LogLevel::debug);
}

bool is_device_heap(int kind) {
    if (kind != SHMEMX_MEM_HOST && kind != SHMEMX_MEM_DEVICE) {
        fail(Fault::misuse, "kind ", kind, " is none of the SHMEMX_MEM_ constants");
    }
    return kind == SHMEMX_MEM_DEVICE;
}

void* allocate(Routine routine, std::size_t size, int kind) noexcept {
    return on_heap(routine, kind, size != 0,
                   [&](Heap& heap) { return heap.allocate(size, 0, false); });
}

void* allocate_zeroed(Routine routine, std::size_t count, std::size_t size, int kind) noexcept {
    return on_heap(routine, kind, count != 0 && size != 0, [&](Heap& heap) {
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

void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t size,
                       int kind) noexcept {
    return on_heap(routine, kind, size != 0, [&](Heap& heap) {
        if (!std::has_single_bit(alignment)) {
            fail(Fault::misuse, "alignment ", alignment,
                 " is not a power of two; it comes before the size");
        }
        return heap.allocate(size, alignment, false);
    });
}

void* reallocate(Routine routine, void* block, std::size_t size) noexcept {
    if (block == nullptr) return allocate(routine, size);
    if (size != 0) {
        return on_heap(routine, block, true,
                       [&](Heap& heap) { return heap.reallocate(block, size); });
    }
    release(routine, block);
    return nullptr;
}

void release(Routine routine, void* block) noexcept {
    if (block == nullptr) return;
    on_heap(routine, block, true, [&](Heap& heap) {
        heap.release(block);
        return Heap::Outcome{};
    });
}

}  // namespace isomem::capi
