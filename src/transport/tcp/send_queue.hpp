// The bytes that wait to go to one peer.
#pragma once

#include <sys/uio.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <span>

#include "transport/wire/strip.hpp"

namespace isomem::tcp {

using namespace wire;

/// A stream made of copied bytes, and of borrowed memory that is read only as it is sent.
class SendQueue {
public:
    /// Room for that many bytes at the end, which the caller fills.
    std::byte* extend(std::size_t bytes) {
        if (bytes > capacity_ - end_) [[unlikely]] {
            make_room(bytes);
        }
        end_ += bytes;
        queued_ += bytes;
        return buffer_.get() + end_ - bytes;
    }

    template <typename Value>
    void append(const Value& value) {
        std::memcpy(extend(sizeof value), &value, sizeof value);
    }

    void copy(const Strip& strip) { strip.pack(0, extend(strip.size()), strip.size()); }

    /// `operation` is the number of the operation that lends it, or 0 for a reply.
    void borrow(const Strip& strip, std::uint64_t operation);

    /// Fills in the start of the stream, and gives the entries that it used.
    std::span<iovec> gather(std::span<iovec> room);

    /// That many of the gathered bytes have left.
    void consume(std::size_t bytes);

    /// Positions in the stream.
    [[nodiscard]] std::uint64_t queued() const { return queued_; }
    [[nodiscard]] std::uint64_t sent() const { return sent_; }

    [[nodiscard]] bool is_empty() const { return queued_ == sent_; }
    [[nodiscard]] std::size_t copied_bytes() const { return end_ - begin_; }
    [[nodiscard]] std::size_t loans() const { return loan_count_; }

    /// Whether an operation up to that one still lends its memory.
    [[nodiscard]] bool borrows_up_to(std::uint64_t operation) const;

    /// The last operation whose memory is free again. Any thread may ask at any time.
    [[nodiscard]] std::uint64_t released() const {
        return released_.load(std::memory_order_acquire);
    }

private:
    using Bytes = std::unique_ptr<std::byte[]>;

    struct Loan {
        std::uint64_t position;
        Strip strip;
        std::uint64_t operation;
    };

    void make_room(std::size_t bytes);
    std::span<std::byte> packed_piece(const Loan& loan, std::size_t done);

    Bytes buffer_;
    std::size_t capacity_ = 0;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    std::uint64_t queued_ = 0;
    std::uint64_t sent_ = 0;
    std::deque<Loan> loans_;
    std::size_t loan_count_ = 0;  // cheaper than the deque's size
    std::atomic<std::uint64_t> released_{0};

    // The piece of a strided loan that is being sent, and its positions in the stream.
    Bytes piece_;
    std::uint64_t piece_begin_ = 0;
    std::uint64_t piece_end_ = 0;
};

}  // namespace isomem::tcp
