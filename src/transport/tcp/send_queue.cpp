#include "transport/tcp/send_queue.hpp"

#include <bit>
#include <utility>

#include "base/arithmetic.hpp"

namespace isomem::tcp {
namespace {

constexpr std::size_t smallest_buffer = 512;
constexpr std::size_t largest_idle_buffer = 128 * kib;
constexpr std::size_t piece_size = 64 * kib;

}  // namespace

/// Leaves half of the buffer free or more, so that each byte is moved about once at most.
void SendQueue::make_room(std::size_t bytes) {
    const std::size_t held = end_ - begin_;
    if (2 * held + bytes > capacity_) {
        const std::size_t capacity = std::bit_ceil(std::max(2 * held + bytes, smallest_buffer));
        Bytes larger = std::make_unique_for_overwrite<std::byte[]>(capacity);
        std::copy_n(buffer_.get() + begin_, held, larger.get());
        buffer_ = std::move(larger);
        capacity_ = capacity;
    } else {
        std::memmove(buffer_.get(), buffer_.get() + begin_, held);
    }
    begin_ = 0;
    end_ = held;
}

void SendQueue::borrow(const Strip& strip, std::uint64_t operation) {
    loans_.push_back({queued_, strip, operation});
    ++loan_count_;
    queued_ += strip.size();
}

std::span<std::byte> SendQueue::packed_piece(const Loan& loan, std::size_t done) {
    const std::uint64_t position = loan.position + done;
    if (position >= piece_end_) {
        if (!piece_) piece_ = std::make_unique_for_overwrite<std::byte[]>(piece_size);
        const std::size_t size = std::min(piece_size, loan.strip.size() - done);
        loan.strip.pack(done, piece_.get(), size);
        piece_begin_ = position;
        piece_end_ = position + size;
    }
    return {piece_.get() + (position - piece_begin_), piece_end_ - position};
}

std::span<iovec> SendQueue::gather(std::span<iovec> room) {
    std::size_t used = 0;
    std::uint64_t position = sent_;
    std::byte* copied = buffer_.get() + begin_;
    const auto add = [&](std::byte* bytes, std::size_t size) {
        if (size != 0) room[used++] = {bytes, size};
        position += size;
    };
    bool has_packed = false;
    for (const Loan& loan : loans_) {
        const std::size_t before = loan.position > position ? loan.position - position : 0;
        add(copied, before);
        copied += before;
        if (used + 2 > room.size()) return room.first(used);

        const std::size_t done = position - loan.position;
        if (loan.strip.is_contiguous()) {
            add(loan.strip.base() + done, loan.strip.size() - done);
        } else if (!std::exchange(has_packed, true)) {
            const std::span piece = packed_piece(loan, done);
            add(piece.data(), piece.size());
        }
        if (position != loan.position + loan.strip.size()) return room.first(used);
    }
    add(copied, queued_ - position);
    return room.first(used);
}

void SendQueue::consume(std::size_t bytes) {
    const std::uint64_t goal = sent_ + bytes;
    while (!loans_.empty() && loans_.front().position < goal) {
        const Loan& loan = loans_.front();
        if (loan.position > sent_) begin_ += loan.position - sent_;
        sent_ = std::min(goal, loan.position + loan.strip.size());
        if (sent_ != loan.position + loan.strip.size()) return;
        if (loan.operation != 0) released_.store(loan.operation, std::memory_order_release);
        loans_.pop_front();
        --loan_count_;
    }
    begin_ += goal - sent_;
    sent_ = goal;
    if (!is_empty()) return;
    begin_ = end_ = 0;
    piece_.reset();
    if (capacity_ > largest_idle_buffer) {
        buffer_.reset();
        capacity_ = 0;
    }
}

bool SendQueue::borrows_up_to(std::uint64_t operation) const {
    for (const Loan& loan : loans_) {
        if (loan.operation != 0) return loan.operation <= operation;
    }
    return false;
}

}  // namespace isomem::tcp
