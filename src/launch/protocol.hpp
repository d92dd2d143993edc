// What oshrun and the library in each PE say to each other.
//
// A PE connects to the SOCK_SEQPACKET socket named by ISOMEM_LAUNCHER each time the library
// starts, and each side checks that the other has its user id. A packet is a Header and a body.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace isomem::launch {

inline constexpr std::uint32_t protocol_version = 3;
inline constexpr int max_pes = 1024;
inline constexpr std::size_t max_contribution = 384;  ///< bytes that one PE gives to a round
inline constexpr std::size_t max_body = std::size_t{64} << 10U;

enum class Verb : std::uint32_t {
    // From a PE.
    hello,    ///< number: its rank. Answered by welcome, alone, refused or stop
    share,    ///< number: the round; body: its contribution. Answered by shared, once all have
    fetch,    ///< number: the round; body: ranks, as ints. Answered by values
    goodbye,  ///< it has finalized, so its exit ends nobody else. Answered by farewell
    exit,     ///< shmem_global_exit; number: the job's status. The sender ends by itself
    abort,    ///< body: why the job must end. oshrun prints the first of these and no other
    report,   ///< body: lines to print, in answer to inquire

    // From oshrun.
    welcome,
    alone,    ///< the sender descends from the PE that holds this rank: it is a job of its own
    refused,  ///< body: why
    shared,
    values,  ///< body: the next part of those ranks' contributions; number: the parts still to come
    farewell,
    stop,     ///< at any time: a PE has called shmem_global_exit, with the status in number
    fail,     ///< at any time: the job has failed, so flush and end without a word
    inquire,  ///< at any time: what are the PEs doing?
};

struct Packet {
    Verb verb;
    std::int32_t number = 0;
    std::string body = {};
};

/// False if the other side has gone.
bool send_packet(int socket, const Packet& packet) noexcept;

/// Waits for a packet. Nothing if the other side has gone; fails if it speaks another version.
std::optional<Packet> receive_packet(int socket);

}  // namespace isomem::launch
