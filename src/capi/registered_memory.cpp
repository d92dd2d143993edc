#include "capi/registered_memory.hpp"

#include <bit>

#include "capi/channel_handles.hpp"
#include "capi/memory.hpp"

namespace isomem::capi {

void* mappable_malloc(Routine routine, int kind, std::size_t size) noexcept {
    return guarded(routine, [&](World& world) -> void* {
        channel::Hub& hub = world.channels();
        Device& side = hub.side(is_device_heap(kind));
        try {
            return size != 0 ? hub.mappable.allocate(side, size) : nullptr;
        } catch (const Error& error) {
            if (error.fault() != Fault::exhausted && error.fault() != Fault::system) throw;
            explain(routine, error.what(), world.runtime().rank);
            return nullptr;
        }
    });
}

void mappable_free(Routine routine, void* block) noexcept {
    if (block == nullptr) return;
    guarded(routine, [&](World& world) { world.channels().mappable.release(block); });
}

int memory_register(Routine routine, void* buffer, std::size_t size,
                    shmemx_memory_t* memory) noexcept {
    return create_handle(
        routine, current_world(), memory, [&](World& /*world*/, channel::Hub& hub) {
            return hub.exports.add({static_cast<std::byte*>(buffer), bytes_in(size, 1)});
        });
}

int memory_export(Routine routine, shmemx_memory_t memory, shmemx_memory_id_t* id) noexcept {
    return give_bytes(routine, memory, id, [&](const channel::Memory& own) {
        own.require_open();
        return find_held(memory)->hub->id_of(own.pe, own.id);
    });
}

int memory_import(Routine routine, const shmemx_memory_id_t* id, shmemx_memory_t* memory) noexcept {
    return create_handle(routine, current_world(), memory,
                         [&](World& /*world*/, channel::Hub& hub) {
                             require_pointer(id, "the id");
                             return hub.imports.add(std::bit_cast<channel::MemoryId>(*id));
                         });
}

int memory_deregister(Routine routine, shmemx_memory_t memory) noexcept {
    return status_of<Scope::local>(routine, world_holding(memory), [&](World& world) {
        const Deadline deadline = world.control_deadline();
        const auto ended = end_handle(world, memory);
        if (ended->import != 0) {
            world.channels().imports.release(*ended);
        } else {
            world.channels().exports.revoke(*ended);
        }
        ended->mapping.reset();  // or a proxy's table would keep the pages
    });
}

std::size_t memory_size(Routine routine, shmemx_memory_t memory) noexcept {
    return ask_object(routine, memory, [](const channel::Memory& own) { return own.size; });
}

int memory_pe(Routine routine, shmemx_memory_t memory) noexcept {
    return ask_object(routine, memory, [](const channel::Memory& own) { return own.pe; });
}

void* memory_ptr(Routine routine, shmemx_memory_t memory) noexcept {
    return ask_object(routine, memory, [](const channel::Memory& own) -> void* {
        own.require_open();
        return own.address;
    });
}

}  // namespace isomem::capi
