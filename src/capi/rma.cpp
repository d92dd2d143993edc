#include "capi/rma.hpp"

#include "base/arguments.hpp"

namespace isomem::capi {
namespace {

std::ptrdiff_t stride_in_bytes(std::ptrdiff_t stride, std::size_t element_size, std::size_t count) {
    std::ptrdiff_t bytes = 0;
    std::ptrdiff_t span = 0;
    if (__builtin_mul_overflow(stride, element_size, &bytes) ||
        __builtin_mul_overflow(bytes, count, &span)) {
        fail(Fault::misuse, "a stride of ", stride, " elements of ", element_size,
             " bytes overflows");
    }
    return bytes;
}

}  // namespace

PutSignal SignalArguments::checked() const {
    if (op != SHMEM_SIGNAL_SET && op != SHMEM_SIGNAL_ADD) {
        fail(Fault::misuse, "sig_op ", op, " is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD");
    }
    return {word, {op == SHMEM_SIGNAL_SET ? AtomicOp::set : AtomicOp::add, width, value}};
}

Blocks Shape::in_bytes() const {
    const std::size_t size = bytes_in(block, element_size);
    bytes_in(count, size);
    return {size, count, stride_in_bytes(dest_stride, element_size, count),
            stride_in_bytes(source_stride, element_size, count)};
}

void put_in_general(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                    std::size_t count, std::size_t size, int pe, Returns returns) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        Context& context = context_of(world, ctx);
        context.put(dest, source, {bytes_in(count, size)}, pe, returns);
        context.watch_source(source, count * size, pe, returns);
    });
}

void get_in_general(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                    std::size_t count, std::size_t size, int pe, Returns returns) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        context_of(world, ctx).get(dest, source, {bytes_in(count, size)}, pe, returns);
    });
}

void put_strided(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                 const Shape& shape, int pe) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        context_of(world, ctx).put(dest, source, shape.in_bytes(), pe, Returns::blocking);
    });
}

void get_strided(Routine routine, shmem_ctx_t ctx, void* dest, const void* source,
                 const Shape& shape, int pe) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        context_of(world, ctx).get(dest, source, shape.in_bytes(), pe, Returns::blocking);
    });
}

void put_signal(Routine routine, shmem_ctx_t ctx, void* dest, const void* source, std::size_t count,
                std::size_t size, const SignalArguments& signal, int pe, Returns returns) noexcept {
    guarded(routine, world_of(ctx), [&](World& world) {
        const PutSignal trailer = signal.checked();
        std::byte* const data = direct_range(ctx, dest, source, count, size, pe);
        std::byte* const word = is_aligned(signal.word, signal.width)
                                    ? direct<true>(ctx, signal.word, signal.width, pe)
                                    : nullptr;
        if (data != nullptr && word != nullptr) [[likely]] {
            copy_bytes(data, source, count * size);
            return apply_atomic(trailer.update, word, nullptr);
        }
        Context& context = context_of(world, ctx);
        context.put(dest, source, {bytes_in(count, size)}, pe, returns, trailer);
        context.watch_source(source, count * size, pe, returns, true);
    });
}

}  // namespace isomem::capi
