// This PE's operations on one peer, from their frames to their completion.
#pragma once

#include <atomic>
#include <deque>

#include "transport/tcp/send_queue.hpp"
#include "transport/transport.hpp"
#include "transport/wire/frame.hpp"

namespace isomem::tcp {

/// Any thread may call is_done() at any time. The rest are for one at a time.
class Requester {
public:
    explicit Requester(SendQueue& queue) : queue_(queue) {}

    Receipt put(Place dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal);
    Receipt get(void* dest, Place source, const Blocks& blocks);
    Receipt atomic(Place word, const AtomicRequest& request, void* fetched);
    Receipt put_patch(Place tensor, const Patch& patch, const void* packed);
    Receipt get_patch(void* packed, Place tensor, const Patch& patch);
    bool try_send(Handler id, std::span<const std::byte> head, std::span<const std::byte> body);

    /// Makes sure that the peer will say when that operation is done.
    void ask_about(Ticket ticket);
    [[nodiscard]] bool is_done(Ticket ticket, Completion completion) const;
    [[nodiscard]] bool awaits_answer() const { return asked_ > completed_; }

    // For answers. These fail on one that does not fit what was asked.

    void take_ack(std::uint64_t operation);
    Strip begin_reply(std::uint64_t operation, std::uint64_t size) const;
    void end_reply();

    /// True for a put, or an atomic that fetches nothing.
    [[nodiscard]] static bool is_update(Ticket ticket) {
        return ticket != 0 && ticket % ways != reply;
    }

private:
    /// What local completion waits for. A ticket is an operation's number, and then one of these.
    enum Awaits : Ticket { nothing, sending, reply, ways = 4 };

    struct Awaited {
        std::uint64_t operation;
        Strip dest;
    };

    void append_atomic(Kind kind, Place word, const AtomicRequest& request);
    Awaits append_payload(const Strip& payload);
    Receipt expect_reply(const Strip& dest);
    [[nodiscard]] Receipt receipt(Awaits awaits) const;
    [[nodiscard]] bool is_queue_full() const;

    SendQueue& queue_;
    std::uint64_t issued_ = 0;
    std::uint64_t asked_ = 0;
    std::atomic<std::uint64_t> completed_{0};
    std::deque<Awaited> awaited_;
};

}  // namespace isomem::tcp
