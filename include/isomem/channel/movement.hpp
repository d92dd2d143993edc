// The checks and the work of a memory channel's operations.
#pragma once

#include "guard.hpp"
#include "packets.hpp"

namespace isomem::ISOMEM_BACK_END {

/// A registered memory as it is mapped here. A channel that goes without it has a size of zero.
struct MemoryView {
    Byte* base;
    U64 size;
};

namespace detail {

/// One of the threads that share a call.
struct Among {
    Size rank;
    Size threads;
};

/// A product that overflows gives an offset that is refused.
ISOMEM_IN_KERNEL U64 offset_at(U64 index, Size size) {
    return index > ~U64{0} / size ? ~U64{0} : index * size;
}

/// One operation of a `Channel`, which is a MemoryChannel.
template <typename Channel, typename Caller>
struct Movement {
    const Channel& channel;
    const Caller& caller;
    Operation operation;

    /// Null once it has refused.
    ISOMEM_IN_KERNEL Byte* element(U64 offset, Size size, Size alignment) const {
        const bool is_sound = check_alive(channel.guard, caller, operation, remote_part) &&
                              check_range(remote_part, offset, size, alignment);
        return is_sound ? channel.remote.base + offset : nullptr;
    }

    ISOMEM_IN_KERNEL bool copy(Part to, U64 dest_offset, Part from, U64 source_offset, U64 size,
                               Among among) const {
        if (!check_call(to | from, among) || !check_range(to, dest_offset, size, 1) ||
            !check_range(from, source_offset, size, 1))
            return false;
        if (size != 0) {
            caller.copy(view(to).base + dest_offset, view(from).base + source_offset, size,
                        among.rank, among.threads);
        }
        return true;
    }

    template <typename Packet>
    ISOMEM_IN_KERNEL Packet* packet(Part part, U64 index, U32 flag) const {
        const U64 offset = offset_at(index, sizeof(Packet));
        const bool is_sound = check_alive(channel.guard, caller, operation, part) &&
                              check_flag(flag) &&
                              check_range(part, offset, sizeof(Packet), alignof(Packet));
        return is_sound ? reinterpret_cast<Packet*>(view(part).base + offset) : nullptr;
    }

    template <typename Packet>
    ISOMEM_IN_KERNEL bool await(const Packet& packet, U32 flag, typename Packet::Payload& payload,
                                int parts) const {
        return until_or_gone(channel.guard, caller, operation, parts,
                             [&] { return packet.try_read(flag, payload); });
    }

    template <typename Packet>
    ISOMEM_IN_KERNEL bool pack(U64 dest_offset, U64 source_offset, U64 size, U32 flag,
                               Among among) const {
        using Payload = typename Packet::Payload;
        if (!check_packets<Packet>(remote_part, dest_offset, source_offset, size, flag, among))
            return false;
        auto* const packets = reinterpret_cast<Packet*>(channel.remote.base + dest_offset);
        const Byte* const data = channel.local.base + source_offset;
        const Share share = share_of(size / sizeof(Payload), among.rank, among.threads);
        for (Size at = share.first; at < share.end; at += share.step)
            packets[at].write(load_payload<Payload>(data + at * sizeof(Payload)), flag);
        return true;
    }

    template <typename Packet>
    ISOMEM_IN_KERNEL bool unpack(U64 dest_offset, U64 packet_offset, U64 size, U32 flag,
                                 Among among) const {
        using Payload = typename Packet::Payload;
        if (!check_packets<Packet>(packet_part, packet_offset, dest_offset, size, flag, among))
            return false;
        const auto* const packets = reinterpret_cast<Packet*>(channel.packets.base + packet_offset);
        Byte* const data = channel.local.base + dest_offset;
        const Share share = share_of(size / sizeof(Payload), among.rank, among.threads);
        for (Size at = share.first; at < share.end; at += share.step) {
            Payload payload = 0;
            if (!await(packets[at], flag, payload, packet_part | local_part)) return false;
            store_payload(data + at * sizeof(Payload), payload);
        }
        return true;
    }

private:
    ISOMEM_IN_KERNEL MemoryView view(Part part) const {
        if (part == remote_part) return channel.remote;
        return part == local_part ? channel.local : channel.packets;
    }

    ISOMEM_IN_KERNEL bool check_call(int parts, Among among) const {
        return check_alive(channel.guard, caller, operation, parts) &&
               (among.rank < among.threads || caller.refuse({operation, Flaw::threads, nullptr, 0,
                                                             0, among.rank, among.threads}));
    }

    ISOMEM_IN_KERNEL bool check_flag(U32 flag) const {
        return flag != 0 || caller.refuse({operation, Flaw::flag, nullptr, 0, 0});
    }

    ISOMEM_IN_KERNEL bool check_range(Part part, U64 offset, U64 size, Size alignment) const {
        const MemoryView memory = view(part);
        if (offset > memory.size || size > memory.size - offset) {
            const Flaw flaw = memory.size == 0 ? Flaw::absent : Flaw::outside;
            return caller.refuse({operation, flaw, nullptr, size, part, offset, memory.size});
        }
        const Byte* const start = memory.base + offset;
        return number_of(start) % alignment == 0 ||
               caller.refuse({operation, Flaw::offset_alignment, start, alignment, part, offset});
    }

    /// The data comes first, whose size then cannot overflow when it is doubled.
    template <typename Packet>
    ISOMEM_IN_KERNEL bool check_packets(Part part, U64 packet_offset, U64 data_offset, U64 size,
                                        U32 flag, Among among) const {
        constexpr Size payload = sizeof(typename Packet::Payload);
        return check_call(part | local_part, among) && check_flag(flag) &&
               (size % payload == 0 ||
                caller.refuse({operation, Flaw::packet_size, nullptr, size, 0, 0, payload})) &&
               check_range(local_part, data_offset, size, sizeof(U32)) &&
               check_range(part, packet_offset, 2 * size, alignof(Packet));
    }
};

template <typename Channel, typename Caller>
ISOMEM_IN_KERNEL Movement<Channel, Caller> movement(const Channel& channel, const Caller& caller,
                                                    Operation operation) {
    return {channel, caller, operation};
}

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END
