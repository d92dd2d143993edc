// A channel to a mapped peer, whose data the calling threads move.
#pragma once

#include <array>
#include <isomem/channel/memory_channel.hpp>
#include <memory>
#include <vector>

#include "channel/semaphore.hpp"

namespace isomem::channel {

/// The operations are those of device::MemoryChannel. Any thread may call any member.
class MemoryChannel {
public:
    using Among = device::detail::Among;

    /// Each may be null.
    struct Memories {
        std::shared_ptr<Memory> remote;
        std::shared_ptr<Memory> local;
        std::shared_ptr<Memory> packets;
    };

    struct Transfer {
        std::uint64_t dest_offset;
        std::uint64_t source_offset;
        std::uint64_t size;
        Among among;
    };

    struct Packets {
        int size;
        std::uint32_t flag;
    };

    /// Waits until the peer has created its end of the semaphore.
    MemoryChannel(std::shared_ptr<Semaphore> semaphore, Memories memories);

    void read(void* dest, std::uint64_t offset, std::size_t size) const;
    void write(std::uint64_t offset, const void* source, std::size_t size) const;
    void put(const Transfer& transfer) const;
    void get(const Transfer& transfer) const;
    void put_packets(const Transfer& transfer, Packets packets) const;
    /// False if some have not come in time.
    [[nodiscard]] bool unpack_packets(const Transfer& transfer, Packets packets,
                                      Timeout timeout) const;

    [[nodiscard]] device::MemoryChannel handle() const;

private:
    device::MemoryView admit(Memory* memory, Part part, const char* name);
    [[nodiscard]] bool are_short(Packets packets) const;
    [[nodiscard]] Device& copier_for(const void* buffer) const;

    std::shared_ptr<Semaphore> semaphore_;
    Runtime& runtime_;
    Device& side_;
    Memories memories_;
    std::vector<std::shared_ptr<const void>> mappings_;  // for a thread that is past its checks
    std::shared_ptr<Guard> guard_;
    device::MemoryChannel view_{};
};

}  // namespace isomem::channel
