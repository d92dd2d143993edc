// Checks a kernel's arguments, and finds the way to a peer's memory.
#pragma once

#include "handle.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

ISOMEM_IN_KERNEL void require_usable(const Handle& world) {
    if (world.version != handle_version || world.kind != back_end_kind)
        refuse_handle("the handle that shmemx_device_handle gives");
}

/// Leaves the PE's first mistake for the host to report, and gives false.
ISOMEM_IN_KERNEL bool refuse(const Handle& world, const Mistake& mistake) {
    note_if_first(&world.state->is_mistaken, world.notices, mistake);
    return false;
}

ISOMEM_IN_KERNEL Queue queue_of(const Handle& world) {
    return {world.queue, &world.state->queue, &world.notices->halted};
}

ISOMEM_IN_KERNEL U64 offset_of(const Handle& world, const void* address) {
    return number_of(address) - number_of(world.heap);
}

ISOMEM_IN_KERNEL bool is_in_use(const Handle& world, U64 offset, Size size) {
    const U64 end = load_relaxed(&world.state->heap_end);
    return offset >= world.heap_start && offset < end && size <= end - offset;
}

/// A place in some PE's device heap.
struct Target {
    Byte* mapped;  ///< null if only the proxy reaches it
    U64 offset;
    int pe;
};

/// Makes no check.
ISOMEM_IN_KERNEL Target target_at(const Handle& world, const void* address, int pe) {
    Byte* const heap = reinterpret_cast<Byte* const*>(world.state + 1)[pe];
    const U64 offset = offset_of(world, address);
    return {heap != nullptr ? heap + offset : nullptr, offset, pe};
}

// Each check gives false once it has refused.

ISOMEM_IN_KERNEL bool check_range(const Handle& world, Operation operation, const void* address,
                                  Size size, int pe) {
    require_usable(world);
    if (pe < 0 || pe >= world.n_pes) return refuse(world, {operation, Flaw::pe, address, size, pe});
    return size == 0 || is_in_use(world, offset_of(world, address), size) ||
           refuse(world, {operation, Flaw::range, address, size, pe});
}

ISOMEM_IN_KERNEL bool check_aligned(const Handle& world, Operation operation, const void* word,
                                    Size size) {
    return number_of(word) % size == 0 ||
           refuse(world, {operation, Flaw::alignment, word, size, 0});
}

template <typename Word>
ISOMEM_IN_KERNEL bool check_word(const Handle& world, Operation operation, const Word* word,
                                 int pe) {
    static_assert(sizeof(Word) == 4 || sizeof(Word) == 8, "the word must have 32 or 64 bits");
    return check_range(world, operation, word, sizeof(Word), pe) &&
           check_aligned(world, operation, word, sizeof(Word));
}

ISOMEM_IN_KERNEL bool check_local(const Handle& world, Operation operation, const void* buffer,
                                  Size size) {
    const U64 offset = offset_of(world, buffer);
    return size == 0 ||
           (buffer != nullptr &&
            (offset >= world.heap_capacity || is_in_use(world, offset, size))) ||
           refuse(world, {operation, Flaw::local_buffer, buffer, size, 0});
}

}  // namespace detail

ISOMEM_IN_KERNEL int my_pe(const Handle& world) { return world.pe; }
ISOMEM_IN_KERNEL int n_pes(const Handle& world) { return world.n_pes; }

/// Whether the world is broken, so that a kernel's own loops must end too.
ISOMEM_IN_KERNEL bool is_halted(const Handle& world) {
    detail::require_usable(world);
    return detail::load_relaxed(&world.notices->halted) != 0;
}

/// Where loads and stores reach that PE's copy, or null if none do.
template <typename T>
ISOMEM_IN_KERNEL T* ptr(const Handle& world, T* address, int pe) {
    if (!detail::check_range(world, detail::Operation::ptr, address, 1, pe)) return nullptr;
    return static_cast<T*>(static_cast<void*>(detail::target_at(world, address, pe).mapped));
}

}  // namespace isomem::ISOMEM_BACK_END
