// The operations of a context that touch device memory on either side.
#include <bit>

#include "core/context.hpp"

namespace isomem {

void Context::put_on_device(DeviceRoutes& devices, Remote dest, const void* source,
                            const Blocks& blocks, Returns returns) {
    if (dest.place.region != device_region && !devices.is_opaque(source))
        return put_on_host(dest, source, blocks, returns, std::nullopt);
    if (std::byte* const address = mapped(dest))
        return devices.device().copy(address, source, blocks);
    if (dest.place.region == device_region) {
        const Ticket ticket = staging_for(dest.pe).put(dest, source, blocks);
        return track_staged(dest.pe, ticket);
    }
    Queues& queues = queues_to(dest.pe);
    pipeline(
        devices.buffers(), blocks, [&](auto ready) { runtime_.waiter.until(ready); },
        [&](Slots::Lease& slot, const Piece& piece) {
            devices.device().copy(slot.data(),
                                  static_cast<const std::byte*>(source) + piece.source_offset,
                                  piece.packing());
            const Receipt receipt = queues.put({dest.pe, dest.place + piece.dest_offset},
                                               slot.data(), piece.unpacking(), std::nullopt);
            track(dest.pe, receipt, Returns::deferred);
            runtime_.routes.flush();
            return receipt.is_locally_complete ? Ticket{0} : receipt.ticket;
        },
        [&](Slots::Lease& /*slot*/, const Piece& /*piece*/, Ticket ticket) {
            if (ticket != 0) await({dest.pe, ticket}, Completion::local);
        });
}

void Context::get_on_device(DeviceRoutes& devices, void* dest, Remote source,
                            const Blocks& blocks) {
    if (const std::byte* const address = mapped(source)) {
        devices.device().copy(dest, address, blocks);
        return complete_loads();
    }
    if (source.place.region == device_region)
        return staging_for(source.pe).get(dest, source, blocks);
    Queues& queues = queues_to(source.pe);
    pipeline(
        devices.buffers(), blocks, [&](auto ready) { runtime_.waiter.until(ready); },
        [&](Slots::Lease& slot, const Piece& piece) {
            const Receipt receipt = queues.get(
                slot.data(), {source.pe, source.place + piece.source_offset}, piece.packing());
            track(source.pe, receipt, Returns::deferred);
            return receipt.ticket;
        },
        [&](Slots::Lease& slot, const Piece& piece, Ticket ticket) {
            if (ticket != 0) await({source.pe, ticket}, Completion::local);
            devices.device().copy(static_cast<std::byte*>(dest) + piece.dest_offset, slot.data(),
                                  piece.unpacking());
        });
}

void Context::atomic_on_device(DeviceRoutes& devices, Remote word, const AtomicRequest& request,
                               void* fetched) {
    std::uint64_t earlier = 0;
    if (word.place.region != device_region) {
        atomic_on_host(word, request, &earlier, Returns::blocking);
    } else if (std::byte* const address = mapped(word)) {
        earlier = devices.device().atomic(address, request);
    } else if (fetched != nullptr) {
        earlier = staging_for(word.pe).fetch(word, request);
    } else {
        track_staged(word.pe, staging_for(word.pe).update(word, request));
    }
    static_assert(std::endian::native == std::endian::little);
    if (fetched != nullptr) devices.device().copy(fetched, &earlier, {request.width});
}

/// Staged operations go another way than the rest, so no fence of a transport could order them.
Staging& Context::staging_for(int pe) {
    complete_to(pe);
    return *runtime_.devices()->staging();
}

void Context::track_staged(int pe, Ticket ticket) {
    runtime_.devices()->staging()->send(pe);
    track(staged(pe), {ticket}, Returns::deferred);
}

}  // namespace isomem
