#include "transport/tcp/requester.hpp"

#include "base/error.hpp"

namespace isomem::tcp {
namespace {

constexpr std::size_t most_copied_bytes = 256 * kib;
constexpr std::size_t most_loans = 1024;

/// Only the spacing at the peer travels, and only if it leaves gaps.
void append_transfer(SendQueue& queue, Kind dense, Kind strided, Place place, const Blocks& blocks,
                     std::ptrdiff_t stride) {
    const std::size_t size = bytes_in(blocks.count, blocks.size);
    if (size == 0 || blocks.is_dense(stride)) {
        queue.append(Header{dense, 0, 0, place.region, place.offset, size});
    } else {
        queue.append(Header{strided, 0, 0, place.region, place.offset, blocks.size});
        queue.append(Spacing{blocks.count, stride});
    }
}

}  // namespace

Receipt Requester::put(Place dest, const void* source, const Blocks& blocks,
                       const std::optional<Signal>& signal) {
    if (blocks.count == 1 && blocks.size <= short_payload && !signal) [[likely]] {
        queue_.append(Header{Kind::put, 0, 0, dest.region, dest.offset, blocks.size});
        copy_bytes(queue_.extend(blocks.size), source, blocks.size);
        ++issued_;
        return receipt(nothing);
    }
    append_transfer(queue_, Kind::put, Kind::strided_put, dest, blocks, blocks.dest_stride);
    issued_ += signal ? 2 : 1;
    const Awaits awaits = append_payload({source, blocks.size, blocks.count, blocks.source_stride});
    if (signal) append_atomic(Kind::atomic, signal->place, signal->update);
    return receipt(awaits);
}

Receipt Requester::get(void* dest, Place source, const Blocks& blocks) {
    append_transfer(queue_, Kind::get, Kind::strided_get, source, blocks, blocks.source_stride);
    ++issued_;
    return expect_reply({dest, blocks.size, blocks.count, blocks.dest_stride});
}

Receipt Requester::atomic(Place word, const AtomicRequest& request, void* fetched) {
    append_atomic(fetched != nullptr ? Kind::fetch : Kind::atomic, word, request);
    ++issued_;
    return fetched != nullptr ? expect_reply({fetched, request.width}) : receipt(nothing);
}

Receipt Requester::put_patch(Place tensor, const Patch& patch, const void* packed) {
    queue_.append(Header{Kind::patch_put, 0, 0, tensor.region, tensor.offset, patch.packed_size()});
    queue_.append(patch);
    ++issued_;
    return receipt(append_payload({packed, patch.packed_size()}));
}

Receipt Requester::get_patch(void* packed, Place tensor, const Patch& patch) {
    queue_.append(Header{Kind::patch_get, 0, 0, tensor.region, tensor.offset, patch.packed_size()});
    queue_.append(patch);
    ++issued_;
    return expect_reply({packed, patch.packed_size()});
}

bool Requester::try_send(Handler id, std::span<const std::byte> head,
                         std::span<const std::byte> body) {
    if (is_queue_full()) return false;
    queue_.append(
        Header{Kind::message, static_cast<std::uint8_t>(id), 0, 0, 0, head.size() + body.size()});
    queue_.copy({head.data(), head.size()});
    queue_.copy({body.data(), body.size()});
    return true;
}

void Requester::append_atomic(Kind kind, Place word, const AtomicRequest& request) {
    queue_.append(Header{kind, static_cast<std::uint8_t>(request.op), 0, word.region, word.offset,
                         request.width});
    queue_.append(Operands{request.operand, request.expected});
}

Requester::Awaits Requester::append_payload(const Strip& payload) {
    if (payload.size() > short_payload) {
        queue_.borrow(payload, issued_);
        return sending;
    }
    queue_.copy(payload);
    return nothing;
}

Receipt Requester::expect_reply(const Strip& dest) {
    awaited_.push_back({issued_, dest});
    asked_ = issued_;
    Receipt made = receipt(reply);
    made.is_congested |= awaited_.size() >= request_window;
    return made;
}

Receipt Requester::receipt(Awaits awaits) const {
    return {issued_ * ways + awaits, awaits == nothing, is_queue_full()};
}

bool Requester::is_queue_full() const {
    return queue_.copied_bytes() > most_copied_bytes || queue_.loans() > most_loans;
}

void Requester::ask_about(Ticket ticket) {
    if (ticket / ways <= std::max(asked_, completed_.load(std::memory_order_relaxed))) return;
    queue_.append(Header{Kind::sync});
    asked_ = issued_;
}

bool Requester::is_done(Ticket ticket, Completion completion) const {
    if (completion == Completion::local && ticket % ways != reply) {
        return ticket % ways == nothing || queue_.released() >= ticket / ways;
    }
    return completed_.load(std::memory_order_acquire) >= ticket / ways;
}

void Requester::take_ack(std::uint64_t operation) {
    if (operation < completed_ || operation > issued_ || queue_.borrows_up_to(operation) ||
        (!awaited_.empty() && awaited_.front().operation <= operation)) {
        fail(Fault::broken, "an ack of operation ", operation, ", which cannot be the last done");
    }
    completed_.store(operation, std::memory_order_release);
}

Strip Requester::begin_reply(std::uint64_t operation, std::uint64_t size) const {
    if (awaited_.empty() || awaited_.front().operation != operation ||
        awaited_.front().dest.size() != size || queue_.borrows_up_to(operation)) {
        fail(Fault::broken, "a reply of ", size, " bytes to operation ", operation,
             ", which is not what comes next");
    }
    return awaited_.front().dest;
}

void Requester::end_reply() {
    completed_.store(awaited_.front().operation, std::memory_order_release);
    awaited_.pop_front();
}

}  // namespace isomem::tcp
