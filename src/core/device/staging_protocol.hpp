// What a PE asks of the device of a peer that it has not mapped.
//
// The target's CPU executes each PE's messages in order, and acknowledges each when it is complete.
// Short puts travel in the message. All other data passes through a slot of the asking PE, which
// lies in the symmetric heap: the target gets from it or puts to it. So a PE keeps no buffer for
// any peer, and nothing is copied by a CPU that the network can move.
#pragma once

#include <cstdint>
#include <span>

#include "core/device/slots.hpp"

namespace isomem {

struct Runtime;

namespace staging {

inline constexpr std::size_t asking_slots = 13;
inline constexpr std::size_t serving_slots = 3;
inline constexpr std::size_t area_size = (asking_slots + serving_slots) * slot_size;

inline constexpr std::size_t longest_inline_put = 8 * kib;

/// A PE has at most so many messages unacknowledged by one peer.
inline constexpr Ticket window = 32;

struct Header {
    Ticket ticket;  ///< each PE numbers its messages to a peer from 1
    std::uint32_t is_acknowledgement = 0;
    std::uint32_t slot = 0;
};

/// Those from `put` on use the header's slot, and have a message to themselves.
enum class Action : std::uint8_t { inline_put, update, put, get, fetch };

/// A Patch may follow, and then the data of an inline put, packed.
struct Request {
    Action action;
    AtomicOp op = AtomicOp::load;
    std::uint16_t has_patch = 0;  ///< then `offset` is its tensor's, and `size` that of its data
    std::uint32_t count = 1;      ///< of blocks
    std::uint64_t offset;         ///< in the device heap
    std::uint64_t size;           ///< of a block or a word
    std::uint64_t operand;        ///< the stride, unless it is an atomic operation
    std::uint64_t expected = 0;
};

static_assert(sizeof(Header) == 16 && sizeof(Request) == 40);

/// Waits for room in the transport.
void post(Runtime& runtime, int pe, const Header& header, std::span<const std::byte> requests);

}  // namespace staging
}  // namespace isomem
