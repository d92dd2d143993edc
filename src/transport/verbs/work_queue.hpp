// The send side of one queue pair: chaining, selective signalling, and what is in flight.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "transport/verbs/completion_queue.hpp"

namespace isomem::verbs {

class WorkQueue;

/// What the work queues of one lane share, under its lock.
struct Workshop {
    /// At least one request in so many is signalled, which frees the places of those before it.
    static constexpr std::size_t period = 32;

    explicit Workshop(Device& port) : device(port), completions(port), buffers(port) {}

    /// Posts the chain, with one doorbell.
    void ring();

    Device& device;
    CompletionQueue completions;
    BounceBuffers buffers;
    Effort effort;

    /// Requests that are not yet posted, all of one queue.
    struct Link {
        ibv_send_wr request;
        ibv_sge data;
        std::array<std::byte, Device::most_inline> bytes;
    };
    std::array<Link, period> chain;
    std::size_t chained = 0;
    WorkQueue* chained_for = nullptr;
};

class WorkQueue {
public:
    static constexpr std::uint32_t depth = 4 * Workshop::period;

    /// What is to be done when a request has completed.
    struct Work {
        std::uint64_t operations = 0;  ///< so many have all their requests up to here
        std::byte* buffer = nullptr;   ///< to give back
        // First, its `size` bytes go to byte `from` of `dest`.
        Strip dest = {};
        std::size_t from = 0;
        std::uint32_t size = 0;
        bool is_read = false;
    };

    WorkQueue(Workshop& workshop, ibv_srq& receives, int pe);

    [[nodiscard]] ibv_qp& pair() const { return *pair_; }
    [[nodiscard]] bool is_open() const { return pair_ != nullptr; }

    /// The device touches nothing for it after this.
    void close() noexcept;

    /// Whether so many can be added. One more place is kept, for asking about the others.
    [[nodiscard]] bool has_room(std::size_t count) const {
        return added_ - retired_ + count < depth;
    }

    /// The caller fills in the rest, and then calls commit(). It needs room here, and a booking.
    Workshop::Link& add(ibv_wr_opcode opcode, const Work& work);
    void commit(bool is_signalled = false);

    /// The next request will begin only when earlier reads and atomics have completed.
    void fence_next() { fences_next_ = workshop_.device.takes_fences(); }

    /// Makes sure of a completion for all that has been added. False if that needs one more
    /// request.
    bool signal_last();

    [[nodiscard]] bool awaits_completion() const { return signalled_ > retired_; }
    [[nodiscard]] bool is_idle() const { return retired_ == added_; }

    /// Whether requests come faster than the network answers. A completion is then on its way, so
    /// the next ones can wait for it, or for more of their kind.
    [[nodiscard]] bool is_behind() const {
        return awaits_completion() && added_ - retired_ > Workshop::period + 4;
    }

    /// Requests are numbered from 1.
    [[nodiscard]] std::uint64_t added() const { return added_; }
    [[nodiscard]] std::uint64_t retired() const { return retired_; }

    /// The operations that have all their requests complete, and those that a complete read
    /// follows.
    [[nodiscard]] std::uint64_t retired_operations() const { return retired_operations_; }
    [[nodiscard]] std::uint64_t operations_before_read() const { return operations_before_read_; }

    /// For an operation that turns out to need no more requests, when the queue is idle.
    void note_complete(std::uint64_t operation) { retired_operations_ = operation; }

    static int pe_of(const ibv_wc& completion) { return static_cast<int>(completion.wr_id >> 32); }
    void retire(const ibv_wc& completion);

private:
    Workshop& workshop_;
    int pe_;
    Owned<ibv_qp> pair_;
    std::vector<Work> works_{depth};
    std::uint64_t added_ = 0;
    std::uint64_t signalled_ = 0;
    std::uint64_t retired_ = 0;
    std::uint64_t retired_operations_ = 0;
    std::uint64_t operations_before_read_ = 0;
    bool fences_next_ = false;
};

}  // namespace isomem::verbs
