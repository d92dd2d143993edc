#include "capi/atomics.hpp"

namespace isomem::capi {

void update_in_general(Routine routine, shmem_ctx_t ctx, const void* word, AtomicRequest request,
                       int pe) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        context_of(world, ctx).atomic(word, request, nullptr, pe, Returns::deferred);
    });
}

void fetch_in_general(Routine routine, shmem_ctx_t ctx, void* fetched, const void* word,
                      AtomicRequest request, int pe, Returns returns) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        require_pointer(fetched, "fetch");
        context_of(world, ctx).atomic(word, request, fetched, pe, returns);
    });
}

}  // namespace isomem::capi
