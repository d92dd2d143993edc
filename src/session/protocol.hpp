// What a controller and its workers say to each other. Changing it changes the protocol version.
#pragma once

#include <cstdint>

#include "core/mailbox.hpp"
#include "session/value.hpp"

namespace isomem::session {

/// Commands are numbered from 1 in a session. A worker gets those meant for it in that order.
using Number = std::uint64_t;

enum class Op : std::uint8_t {
    // Every worker gets these, and answers only if it fails.
    call,
    pass,  ///< in place of a call that is for another worker
    release,
    load,
    empty,
    // The collectives, whose one value is a reference to the source.
    allreduce,
    allgather,
    reducescatter,
    broadcast,
    scatter,
    gather,
    send,
    send_to_next_group,
    // These are answered.
    mark,
    sync,
    describe,
    peek,   ///< a description, with the bytes if they are short
    fetch,  ///< if the form is still that one, the answer is followed by the bytes
    set,    ///< of bytes that are not short, only the form comes before the answer
    fill,   ///< likewise, into a tensor of that size
    close,
};

/// In the stream to a worker, the name follows it, and then each value's form and bytes.
struct Command {
    Op op;
    std::uint8_t reduce_op = 0;
    std::uint16_t flags = 0;
    std::uint32_t name_size = 0;
    Number number = 0;
    RefId target = 0;
    std::int32_t from = 0;
    std::int32_t to = 0;
    std::uint64_t values = 0;
};

/// One message from a worker. Bytes that are short follow it.
struct Notice {
    enum class News : std::uint64_t {
        answer,
        failure,  ///< of a command that has no answer
        broken,   ///< the form is that of a failure, which gives the cause
    };

    News news;
    Number number;
    Form form;
};

/// Up to this, bytes travel with an answer or with the command that is answered.
inline constexpr std::size_t short_size = Mailbox::short_limit - sizeof(Notice);

/// Whether the form of a value in that command is followed by its bytes.
inline bool has_bytes(Op op, const Form& form) {
    return op == Op::call || ((op == Op::set || op == Op::fill) && form.size <= short_size);
}

}  // namespace isomem::session
