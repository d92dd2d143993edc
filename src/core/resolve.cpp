#include "core/resolve.hpp"

#include "base/arguments.hpp"

namespace isomem {
namespace {

[[gnu::always_inline]] inline Remote resolve_range(const Runtime& runtime, const void* address,
                                                   std::size_t bytes, int pe, Access access) {
    if (const DeviceWindow* const heap = runtime.device_heap_with(address))
        return {pe, heap->resolve(address, bytes)};
    return runtime.routes.resolve(address, bytes, pe, access);
}

/// The addresses from the lowest block to the end of the highest.
struct Extent {
    Extent(const void* first, const Blocks& blocks, std::ptrdiff_t stride) {
        const std::size_t distance = stride < 0 ? -static_cast<std::size_t>(stride) : stride;
        const std::size_t to_last = bytes_in(blocks.count - 1, distance);
        below = stride < 0 ? to_last : 0;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): a wrong stride may wrap around
        lowest = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(first) - below);
        bytes = to_last + blocks.size;
    }

    const void* lowest;
    std::size_t bytes;
    std::size_t below;  ///< the first block
};

/// Checks the whole range that the blocks span, and gives the place of the first.
[[gnu::always_inline]] inline Remote resolve_blocks(const Runtime& runtime, const void* first,
                                                    const Blocks& blocks, std::ptrdiff_t stride,
                                                    int pe, Access access) {
    if (blocks.count == 1) return resolve_range(runtime, first, blocks.size, pe, access);
    const Extent extent(first, blocks, stride);
    return {pe,
            resolve_range(runtime, extent.lowest, extent.bytes, pe, access).place + extent.below};
}

/// A local buffer that runs out of the device heap would otherwise fail far from its cause.
[[gnu::always_inline]] inline void check_local(const Runtime& runtime, const void* first,
                                               const Blocks& blocks, std::ptrdiff_t stride,
                                               const char* name) {
    require_pointer(first, name);
    if (const DeviceWindow* const heap = runtime.device_heap_with(first)) {
        const Extent extent(first, blocks, stride);
        static_cast<void>(heap->resolve(extent.lowest, extent.bytes));
    }
}

[[gnu::noinline]] void audit_both(const Audit& audit, const void* dest, const void* source,
                                  const Blocks& blocks) {
    const Extent written(dest, blocks, blocks.dest_stride);
    const Extent read(source, blocks, blocks.source_stride);
    audit.check(written.lowest, written.bytes, "dest");
    audit.check(read.lowest, read.bytes, "source");
}

}  // namespace

Remote resolve_dest(const Runtime& runtime, const void* dest, const void* source,
                    const Blocks& blocks, int pe) {
    if (runtime.audit) audit_both(*runtime.audit, dest, source, blocks);
    const Remote remote =
        resolve_blocks(runtime, dest, blocks, blocks.dest_stride, pe, Access::write);
    check_local(runtime, source, blocks, blocks.source_stride, "source");
    return remote;
}

Remote resolve_source(const Runtime& runtime, const void* dest, const void* source,
                      const Blocks& blocks, int pe) {
    if (runtime.audit) audit_both(*runtime.audit, dest, source, blocks);
    const Remote remote =
        resolve_blocks(runtime, source, blocks, blocks.source_stride, pe, Access::read);
    check_local(runtime, dest, blocks, blocks.dest_stride, "dest");
    return remote;
}

Remote resolve_word(const Runtime& runtime, const void* word, const AtomicRequest& request,
                    int pe) {
    const Access access = request.op == AtomicOp::load ? Access::read : Access::write;
    if (runtime.audit) runtime.audit->check(word, request.width, "the word");
    const Remote remote = resolve_range(runtime, word, request.width, pe, access);
    require_aligned(word, request.width);
    return remote;
}

}  // namespace isomem
