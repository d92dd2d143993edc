// What a PE asks of a peer's CPU, and the answers. Numbers are in the hosts' byte order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.hpp"

namespace isomem::wire {

inline constexpr std::uint32_t protocol_version = 1;

/// The kinds up to `patch_get` are operations. Each side numbers its own from 1, and the other
/// executes and answers them in that order.
enum class Kind : std::uint8_t {
    put,          ///< `size` bytes follow
    strided_put,  ///< a Spacing follows, and then its blocks of `size` bytes, packed
    get,          ///< asks for a reply of `size` bytes
    strided_get,  ///< a Spacing follows
    atomic,       ///< Operands follow; `detail` is the operation and `size` the width
    fetch,        ///< the same, and asks for a reply
    patch_put,    ///< a Patch of the tensor at `offset` follows, and its `size` packed bytes
    patch_get,    ///< a Patch follows; asks for a reply of `size` bytes
    message,      ///< `size` bytes follow; `detail` is the handler
    sync,         ///< asks for an ack
    ack,          ///< the operations up to number `offset` are done
    reply,        ///< the same, and `size` bytes follow that answer the last of them
    goodbye,      ///< only acks and replies will follow
};

struct Header {
    Kind kind;
    std::uint8_t detail = 0;
    std::uint16_t unused = 0;
    std::uint32_t region = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

struct Spacing {
    std::uint64_t count;
    std::int64_t stride;
};

struct Operands {
    std::uint64_t operand;
    std::uint64_t expected;
};

static_assert(sizeof(Header) == 24 && sizeof(Spacing) == 16 && sizeof(Operands) == 16);

/// A payload up to this size is copied to be sent, and is applied only when all of it has come.
inline constexpr std::size_t short_payload = 16 * kib;

/// A PE with this many gets and fetches unanswered makes its threads wait.
inline constexpr std::size_t request_window = 1024;

/// A peer is refused if it is owed more replies. Each of its threads can pass the window by one.
inline constexpr std::size_t most_owed_replies = 16 * request_window;

}  // namespace isomem::wire
