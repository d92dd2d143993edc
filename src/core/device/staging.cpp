#include "core/device/staging.hpp"

#include <cstring>

#include "base/bytes.hpp"
#include "core/runtime.hpp"

namespace isomem {
namespace {

staging::Request transfer_request(staging::Action action, std::size_t offset, const Blocks& blocks,
                                  std::ptrdiff_t stride) {
    return {.action = action,
            .count = static_cast<std::uint32_t>(blocks.count),
            .offset = offset,
            .size = blocks.size,
            .operand = static_cast<std::uint64_t>(stride)};
}

staging::Request atomic_request(staging::Action action, Remote word, const AtomicRequest& request) {
    return {.action = action,
            .op = request.op,
            .offset = word.place.offset,
            .size = request.width,
            .operand = request.operand,
            .expected = request.expected};
}

staging::Request patch_request(staging::Action action, Remote tensor, const Patch& patch) {
    return {.action = action,
            .has_patch = 1,
            .offset = tensor.place.offset,
            .size = patch.packed_size(),
            .operand = 0};
}

}  // namespace

void staging::post(Runtime& runtime, int pe, const Header& header,
                   std::span<const std::byte> requests) {
    const Routes& routes = runtime.routes;
    routes.send(runtime.waiter, pe, Handler::staging, raw_bytes(header), requests);
    // No thread reads the node's messages unless it is woken.
    if (routes.is_local(pe) && header.is_acknowledgement == 0)
        routes.control_of(pe).presence.staging.ring_surely();
}

Staging::Staging(Runtime& runtime, Device& device, const DeviceWindow& window, std::byte* area)
    : runtime_(runtime),
      device_(device),
      slots_(device, {area, staging::asking_slots * slot_size}),
      server_(runtime, device, window, area) {}

Staging::Peer& Staging::peer_of(int pe) {
    const std::lock_guard lock(mutex_);
    return peers_.try_emplace(pe, pe).first->second;
}

template <typename Ready>
void Staging::wait_until(Ready ready) {
    runtime_.routes.flush();
    runtime_.waiter.until(
        [&] {
            runtime_.routes.progress_on_node();
            return ready();
        },
        {&runtime_.health.bell()});
}

void Staging::await_acknowledgement(const Peer& peer, Ticket ticket) {
    if (peer.acknowledged < ticket) wait_until([&] { return peer.acknowledged >= ticket; });
}

template <typename Begin, typename Finish>
void Staging::in_pieces(const Blocks& blocks, Begin begin, Finish finish) {
    pipeline(
        slots_, blocks, [&](auto ready) { wait_until(ready); }, begin, finish);
}

std::byte* Staging::gather(Peer& peer, const staging::Request& request, std::size_t data_size,
                           const Patch* patch) {
    constexpr std::size_t most = Transport::max_message - sizeof(staging::Header);
    const std::size_t size = sizeof request + (patch != nullptr ? sizeof *patch : 0) + data_size;
    if (peer.gathered.size() + size > most) send_gathered(peer);
    peer.gathered.resize(peer.gathered.size() + size);
    std::byte* const start = peer.gathered.data() + peer.gathered.size() - size;
    std::memcpy(start, &request, sizeof request);
    if (patch != nullptr) std::memcpy(start + sizeof request, patch, sizeof *patch);
    return start + size - data_size;
}

void Staging::send_gathered(Peer& peer, std::size_t slot) {
    if (peer.gathered.empty()) return;
    if (peer.sent >= staging::window) await_acknowledgement(peer, peer.sent - staging::window + 1);
    staging::post(runtime_, peer.pe, {++peer.sent, 0, static_cast<std::uint32_t>(slot)},
                  peer.gathered);
    peer.gathered.clear();
}

void Staging::send(int pe) {
    Peer& peer = peer_of(pe);
    const std::lock_guard lock(peer.sending);
    send_gathered(peer);
}

Ticket Staging::ask(Peer& peer, const staging::Request& request, Slots::Lease& slot,
                    const Patch* patch) {
    const std::lock_guard lock(peer.sending);
    send_gathered(peer);
    gather(peer, request, 0, patch);
    slot.hold_until(peer.acknowledged, peer.sent + 1);
    send_gathered(peer, slot.index());
    runtime_.routes.flush();
    return peer.sent;
}

Ticket Staging::put(Remote dest, const void* source, const Blocks& blocks) {
    Peer& peer = peer_of(dest.pe);
    if (const Piece all{blocks, 0, 0}; all.bytes() <= staging::longest_inline_put) {
        const auto request = transfer_request(staging::Action::inline_put, dest.place.offset,
                                              blocks, blocks.dest_stride);
        const std::lock_guard lock(peer.sending);
        std::byte* const data = gather(peer, request, all.bytes());
        if (is_surely_host_memory(source) || !device_.is_opaque(source)) {
            copy_blocks(data, source, all.packing());
        } else {
            device_.copy(data, source, all.packing());
        }
        return peer.sent + 1;
    }
    Ticket last = 0;
    in_pieces(
        blocks,
        [&](Slots::Lease& slot, const Piece& piece) {
            device_.copy(slot.data(), static_cast<const std::byte*>(source) + piece.source_offset,
                         piece.packing());
            const std::size_t offset = dest.place.offset + piece.dest_offset;
            return ask(
                peer,
                transfer_request(staging::Action::put, offset, piece.blocks, blocks.dest_stride),
                slot);
        },
        [&](Slots::Lease& /*held for the peer*/, const Piece& /*piece*/, Ticket ticket) {
            last = ticket;
        });
    return last;
}

void Staging::get(void* dest, Remote source, const Blocks& blocks) {
    Peer& peer = peer_of(source.pe);
    in_pieces(
        blocks,
        [&](Slots::Lease& slot, const Piece& piece) {
            const std::size_t offset = source.place.offset + piece.source_offset;
            return ask(
                peer,
                transfer_request(staging::Action::get, offset, piece.blocks, blocks.source_stride),
                slot);
        },
        [&](Slots::Lease& slot, const Piece& piece, Ticket ticket) {
            await_acknowledgement(peer, ticket);
            device_.copy(static_cast<std::byte*>(dest) + piece.dest_offset, slot.data(),
                         piece.unpacking());
        });
}

Ticket Staging::put_patch(Remote tensor, const Patch& patch, const void* packed) {
    Peer& peer = peer_of(tensor.pe);
    if (const std::size_t size = patch.packed_size(); size <= staging::longest_inline_put) {
        const auto request = patch_request(staging::Action::inline_put, tensor, patch);
        const std::lock_guard lock(peer.sending);
        std::memcpy(gather(peer, request, size, &patch), packed, size);
        return peer.sent + 1;
    }
    Ticket last = 0;
    patch.for_each_part(slot_size, [&](const Patch& part, std::size_t done) {
        in_pieces(
            {part.packed_size()},
            [&](Slots::Lease& slot, const Piece& all) {
                std::memcpy(slot.data(), static_cast<const std::byte*>(packed) + done, all.bytes());
                return ask(peer, patch_request(staging::Action::put, tensor, part), slot, &part);
            },
            [&](Slots::Lease& /*held for the peer*/, const Piece& /*all*/, Ticket ticket) {
                last = ticket;
            });
    });
    return last;
}

void Staging::get_patch(void* packed, Remote tensor, const Patch& patch) {
    Peer& peer = peer_of(tensor.pe);
    patch.for_each_part(slot_size, [&](const Patch& part, std::size_t done) {
        in_pieces(
            {part.packed_size()},
            [&](Slots::Lease& slot, const Piece& /*all*/) {
                return ask(peer, patch_request(staging::Action::get, tensor, part), slot, &part);
            },
            [&](Slots::Lease& slot, const Piece& all, Ticket ticket) {
                await_acknowledgement(peer, ticket);
                std::memcpy(static_cast<std::byte*>(packed) + done, slot.data(), all.bytes());
            });
    });
}

Ticket Staging::update(Remote word, const AtomicRequest& request) {
    Peer& peer = peer_of(word.pe);
    const std::lock_guard lock(peer.sending);
    gather(peer, atomic_request(staging::Action::update, word, request), 0);
    return peer.sent + 1;
}

std::uint64_t Staging::fetch(Remote word, const AtomicRequest& request) {
    Peer& peer = peer_of(word.pe);
    std::uint64_t earlier = 0;
    in_pieces(
        {sizeof earlier},
        [&](Slots::Lease& slot, const Piece& /*word*/) {
            return ask(peer, atomic_request(staging::Action::fetch, word, request), slot);
        },
        [&](Slots::Lease& slot, const Piece& /*word*/, Ticket ticket) {
            await_acknowledgement(peer, ticket);
            std::memcpy(&earlier, slot.data(), sizeof earlier);
        });
    return earlier;
}

void Staging::deliver(int sender, std::span<const std::byte> message) {
    const auto header = take_first<staging::Header>(message);
    if (header.is_acknowledgement == 0) return server_.take(sender, header, message);
    Peer& peer = peer_of(sender);
    if (header.ticket != peer.acknowledged + 1 || header.ticket > peer.sent) {
        return runtime_.sentinel.note_failure(
            {Fault::broken,
             text("PE ", sender, " has answered a request that its device was not sent")});
    }
    peer.acknowledged = header.ticket;
    runtime_.health.bell().ring();
}

}  // namespace isomem
