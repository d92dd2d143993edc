// What PEs tell each other about registered memory.
//
// The owner knows each import, since it grants them. To deregister, it revokes them and waits for
// each release, which follows all the importer's puts. So no peer touches the buffer afterwards,
// and a late access fails on the PE that makes it.
#pragma once

#include <cstdint>

#include "base/arithmetic.hpp"
#include "device/device.hpp"
#include "memory/region.hpp"

namespace isomem::channel {

/// A registered memory as bytes: a shmemx_memory_id_t.
struct MemoryId {
    std::uint64_t job;
    std::uint64_t memory;
    std::uint64_t pe;
    std::uint64_t seal;  ///< over the rest

    static MemoryId of(std::uint64_t job, std::uint64_t memory, std::uint64_t pe) {
        return {job, memory, pe, mix(mix(job, memory), pe)};
    }
};

enum class Kind : std::uint32_t {
    // For memory that neither loads and stores nor the network's puts reach.
    put,     ///< `rows` of `width` bytes follow, packed
    signal,  ///< adds one to the word at the memory's start
    sync,    ///< asks for an ack of the puts and signals so far, whose count is `number`
    ack,
    // `number` names the import.
    import,  ///< `offset` is the socket that takes a file
    grant,   ///< a Grant follows, unless there is no such memory
    revoke,
    release,
    forgo,  ///< the sender's end of a semaphore has gone, and will not signal `memory` again
    retry,  ///< never sent: it wakes the agent
};

struct Header {
    Kind kind;
    std::uint32_t rows = 0;
    std::uint64_t memory = 0;
    std::uint64_t number = 0;
    std::uint64_t offset = 0;
    std::uint64_t width = 0;
    std::uint64_t pitch = 0;
};

/// What the memory lies in, as far as that helps the importer to reach it.
enum class Backing : std::uint8_t { none, place, device_heap, chunk, driver };

struct Grant {
    std::uint64_t size;
    bool is_writable;
    bool is_on_gpu;
    Backing backing = Backing::none;
    Place place = {};  ///< only the offset, in the device heap or a chunk

    // For an importer on the node.
    std::uint64_t process = 0;
    std::byte* address = nullptr;
    Device::Identity gpu = {};
    std::uint64_t chunk = 0;
    std::uint64_t chunk_size = 0;
    std::uint64_t ownership = 0;
    Device::BufferKey key = {};
};

}  // namespace isomem::channel
