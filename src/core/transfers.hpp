// Messages of known sizes, sent and received at once.
#pragma once

#include <list>

#include "core/mailbox.hpp"

namespace isomem {

/// Of a long message only an offer travels at first, and the data goes straight from buffer to
/// buffer in one of three ways. Across a network the receiver lends its buffer, and the sender
/// puts. On a node the receiver reads a source that is symmetric, and asks for any other in chunks.
///
/// However they end, the buffers are free once this is destroyed.
class Transfers {
public:
    /// Both sides must give the same `short_limit`.
    Transfers(Mailbox& mailbox, Channel channel, std::size_t short_limit, const char* activity);
    Transfers(const Transfers&) = delete;
    Transfers& operator=(const Transfers&) = delete;
    ~Transfers();

    // These begin one without waiting. A peer has one at most in each direction until complete().

    void send(Mailbox::Outgoing message);
    void receive(Mailbox::Incoming message);

    void complete();

private:
    using Link = Mailbox::Link;
    using Header = Mailbox::Header;
    using Kind = Mailbox::Kind;
    class Sending;
    class Receiving;

    Mailbox& mailbox_;
    Channel channel_;
    std::size_t short_limit_;
    const char* activity_;
    std::list<Receiving> incoming_;
    std::list<Sending> outgoing_;
};

}  // namespace isomem
