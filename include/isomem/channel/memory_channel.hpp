// A channel to a mapped peer, whose data the calling threads move.
#pragma once

#include "movement.hpp"
#include "semaphore.hpp"

namespace isomem::ISOMEM_BACK_END {

/// A semaphore that is sure to reach its peer.
struct BaseMemoryChannel : Semaphore {};

/// The bytes of a shmemx_memory_channel_handle_t. Offsets and sizes are in bytes, and the first
/// offset is the destination's.
///
/// A function that takes `thread` and `threads` does one thread's share, and any set of threads may
/// share it. None synchronises them: do that before one of them signals. A function that gives
/// false has met a mistake and moved nothing, or has seen the world break.
struct MemoryChannel : BaseMemoryChannel {
    MemoryView remote;
    MemoryView local;
    MemoryView packets;  ///< this PE's, which the peer's channel has as its remote memory

    /// An element of the remote memory, or T{} after a mistake.
    template <typename T>
    ISOMEM_IN_KERNEL T read(U64 index) const {
        const T* const element = element_at<T>(detail::Operation::read, index);
        if (element == nullptr) return T{};
        if constexpr (detail::is_word<T>) {
            return detail::bit_cast<T>(
                detail::load_relaxed(reinterpret_cast<const detail::Bits<T>*>(element)));
        } else {
            return *element;
        }
    }

    template <typename T>
    ISOMEM_IN_KERNEL void write(U64 index, const T& value) const {
        T* const element = element_at<T>(detail::Operation::write, index);
        if (element == nullptr) return;
        if constexpr (detail::is_word<T>) {
            detail::store_relaxed(reinterpret_cast<detail::Bits<T>*>(element),
                                  detail::bit_cast<detail::Bits<T>>(value));
        } else {
            *element = value;
        }
    }

    ISOMEM_IN_KERNEL bool put(U64 remote_offset, U64 local_offset, U64 size, Size thread = 0,
                              Size threads = 1) const {
        return detail::movement(*this, detail::InKernel(guard), detail::Operation::put)
            .copy(detail::remote_part, remote_offset, detail::local_part, local_offset, size,
                  {thread, threads});
    }

    ISOMEM_IN_KERNEL bool get(U64 local_offset, U64 remote_offset, U64 size, Size thread = 0,
                              Size threads = 1) const {
        return detail::movement(*this, detail::InKernel(guard), detail::Operation::get)
            .copy(detail::local_part, local_offset, detail::remote_part, remote_offset, size,
                  {thread, threads});
    }

    /// Writes `size` bytes of the local memory as packets, which take twice that.
    template <typename Packet = Packet16>
    ISOMEM_IN_KERNEL bool put_packets(U64 remote_offset, U64 local_offset, U64 size, U32 flag,
                                      Size thread = 0, Size threads = 1) const {
        return detail::movement(*this, detail::InKernel(guard), detail::Operation::pack)
            .template pack<Packet>(remote_offset, local_offset, size, flag, {thread, threads});
    }

    /// Waits for packets with that flag, and copies their `size` bytes into the local memory.
    template <typename Packet = Packet16>
    ISOMEM_IN_KERNEL bool unpack_packets(U64 local_offset, U64 packet_offset, U64 size, U32 flag,
                                         Size thread = 0, Size threads = 1) const {
        return detail::movement(*this, detail::InKernel(guard), detail::Operation::unpack)
            .template unpack<Packet>(local_offset, packet_offset, size, flag, {thread, threads});
    }

    /// Likewise, and gives whether all have come within that time. If not, some may be copied.
    template <typename Packet = Packet16>
    ISOMEM_IN_KERNEL bool unpack_packets_for(U64 local_offset, U64 packet_offset, U64 size,
                                             U32 flag, U64 nanoseconds, Size thread = 0,
                                             Size threads = 1) const {
        return detail::movement(*this, detail::WithinTime(guard, nanoseconds),
                                detail::Operation::unpack)
            .template unpack<Packet>(local_offset, packet_offset, size, flag, {thread, threads});
    }

    /// Writes one packet into the remote memory. The index counts packets.
    template <typename Packet = Packet16>
    ISOMEM_IN_KERNEL void put_packet(U64 index, typename Packet::Payload payload, U32 flag) const {
        auto* const packet =
            detail::movement(*this, detail::InKernel(guard), detail::Operation::pack)
                .template packet<Packet>(detail::remote_part, index, flag);
        if (packet != nullptr) packet->write(payload, flag);
    }

    /// Waits for one packet of the packet buffer. Gives its payload, or zero if it never comes.
    template <typename Packet = Packet16>
    ISOMEM_IN_KERNEL typename Packet::Payload unpack_packet(U64 index, U32 flag) const {
        typename Packet::Payload payload = 0;
        return unpack_one<Packet>(detail::InKernel(guard), index, flag, payload) ? payload : 0;
    }

    /// Likewise, and gives whether it has come within that time.
    template <typename Packet = Packet16>
    ISOMEM_IN_KERNEL bool unpack_packet_for(U64 index, U32 flag, U64 nanoseconds,
                                            typename Packet::Payload& payload) const {
        return unpack_one<Packet>(detail::WithinTime(guard, nanoseconds), index, flag, payload);
    }

private:
    template <typename Packet, typename Caller>
    ISOMEM_IN_KERNEL bool unpack_one(const Caller& caller, U64 index, U32 flag,
                                     typename Packet::Payload& payload) const {
        const auto unpacking = detail::movement(*this, caller, detail::Operation::unpack);
        const Packet* const packet =
            unpacking.template packet<Packet>(detail::packet_part, index, flag);
        return packet != nullptr && unpacking.await(*packet, flag, payload, detail::packet_part);
    }

    template <typename T>
    ISOMEM_IN_KERNEL T* element_at(detail::Operation operation, U64 index) const {
        return reinterpret_cast<T*>(
            detail::movement(*this, detail::InKernel(guard), operation)
                .element(detail::offset_at(index, sizeof(T)), sizeof(T), alignof(T)));
    }
};

static_assert(sizeof(MemoryChannel) == 112);

}  // namespace isomem::ISOMEM_BACK_END
