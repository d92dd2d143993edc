// Takes one peer's stream apart into frames, checks them and carries them out. It has no socket.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "transport/tcp/requester.hpp"
#include "transport/wire/exposure.hpp"

namespace isomem::tcp {

using wire::Exposure;  // and not that of the core

/// It never waits for room to answer, so PEs that flood each other cannot deadlock.
class Executor {
public:
    struct Sender {
        int pe;
        bool same_program;
    };

    /// Where the next bytes go: first to their final place, if they are of a long payload.
    struct Room {
        std::span<std::byte> direct;
        std::span<std::byte> staged;
    };

    Executor(Sender sender, const Exposure& exposure, Requester& requester, SendQueue& queue)
        : sender_(sender), exposure_(exposure), requester_(requester), queue_(queue) {}

    /// Nothing may be withdrawn between this and received().
    Room room();

    /// Fails, with a phrase for what was sent, on anything that no PE would send. Nothing of that
    /// frame has then been applied, and nothing more may be received.
    void received(std::size_t bytes);

    /// Queues the ack that is owed, unless an earlier one has yet to leave.
    void acknowledge();

    [[nodiscard]] bool owes_ack() const { return owes_ack_; }
    [[nodiscard]] bool has_heard_goodbye() const { return has_heard_goodbye_; }

private:
    /// A payload, as far as it has come.
    struct Payload {
        Kind kind;
        RegionId region;
        Strip dest;
        std::byte* tensor = nullptr;  ///< if it goes there by `patch_`; `dest` has only its size
        std::size_t done = 0;
        bool is_discarded = false;
    };

    void take_whole_puts();
    bool take_frame();
    void execute(const Header& header, const std::byte* rest);
    void begin_put(const Header& header, Spacing spacing);
    void begin_patch(const Header& header, const Patch& patch);
    void reply_with_patch(const Header& header, const Patch& patch);
    void execute_atomic(const Header& header, Operands operands);
    void begin_payload(Payload payload);
    bool take_payload(Payload& payload);
    void apply(const Payload& payload, std::size_t bytes) const;
    void end_payload(Kind kind);
    void reply(const Strip& source);
    template <typename Append>
    void reply_by(std::size_t size, Append append);
    [[nodiscard]] Strip resolve(const Header& header, Spacing spacing, bool writes) const;

    Sender sender_;
    const Exposure& exposure_;
    Requester& requester_;
    SendQueue& queue_;

    std::unique_ptr<std::byte[]> staging_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    std::size_t offered_directly_ = 0;
    std::optional<Payload> payload_;
    std::unique_ptr<Patch> patch_;

    std::uint64_t executed_ = 0;
    bool owes_ack_ = false;
    bool has_heard_goodbye_ = false;
    // Where answers end in the send queue's stream.
    std::uint64_t ack_end_ = 0;
    std::deque<std::uint64_t> reply_ends_;
};

}  // namespace isomem::tcp
