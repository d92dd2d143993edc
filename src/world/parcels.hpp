// Messages to PE 0 whose size it does not know, for the reports at the end of a job.
#pragma once

#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "core/team.hpp"

namespace isomem {

inline Channel parcel_channel() { return 2 * static_cast<Channel>(derive(TeamId::active_sets, 0)); }

inline void send_parcel(Team& world, std::span<const std::byte> bytes) {
    const std::size_t size = bytes.size();
    world.runtime().mailbox.send(parcel_channel(), {0, raw_bytes(size)});
    world.runtime().mailbox.send(parcel_channel(), {0, bytes});
}

template <typename Entry>
std::vector<Entry> receive_parcel(Team& world, int pe) {
    std::size_t size = 0;
    Mailbox& mailbox = world.runtime().mailbox;
    mailbox.receive(parcel_channel(), {pe, std::as_writable_bytes(std::span(&size, 1))});
    std::vector<Entry> entries(size / sizeof(Entry));
    mailbox.receive(parcel_channel(), {pe, std::as_writable_bytes(std::span(entries))});
    return entries;
}

}  // namespace isomem
