// Atomics that the peer's device executes. It has only two, on 8 bytes: add, and compare-and-swap.
#include <cstring>

#include "transport/verbs/connection.hpp"

namespace isomem::verbs {
namespace {

constexpr std::uint8_t word_size = sizeof(std::uint64_t);

bool is_native(const AtomicRequest& request) {
    return request.width == word_size &&
           (request.op == AtomicOp::add || request.op == AtomicOp::compare_swap);
}

/// A word of 4 bytes is in the first of the 8, as it is after a read.
std::uint64_t outcome_of(const AtomicRequest& request, std::uint64_t word) {
    apply_atomic(request, &word, nullptr);
    return word;
}

}  // namespace

bool Connection::is_for_nic(const AtomicRequest& request) const {
    if (atomics_ != AtomicsBy::automatic) return atomics_ == AtomicsBy::nic;
    return peer_.endpoint.atomics == IBV_ATOMIC_GLOB && is_native(request) &&
           workshop_.device.atomics() != IBV_ATOMIC_NONE;
}

/// A load is a read, which unlike an add of 0 writes nothing back.
bool Connection::add_atomic(FarAddress word, const AtomicRequest& request, WorkQueue::Work work) {
    work.size = static_cast<std::uint32_t>(work.dest.size());
    if (request.op == AtomicOp::load) {
        fence_nic_atomics();
        if (!read_through_buffer(word, work, true)) return false;
    } else {
        if (work.size != 0) work.buffer = take_buffer(word_size);
        if (work.size != 0 ? work.buffer == nullptr : !has_room()) return false;
        const bool adds = request.op == AtomicOp::add;
        Workshop::Link& link =
            queue_.add(adds ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP, work);
        link.data = work.size != 0 ? workshop_.buffers.describe(work.buffer, word_size)
                                   : workshop_.buffers.sink();
        link.request.wr.atomic = {word.address, adds ? request.operand : request.expected,
                                  adds ? 0 : request.operand, word.key};
        queue_.commit(work.size != 0);
    }
    last_nic_atomic_ = queue_.added();
    return true;
}

/// Fetches into `seen_`, and holds the connection until then. It is never true.
bool Connection::consult(FarAddress word, const AtomicRequest& request, Stage next) {
    if (add_atomic(word, request, {started_, nullptr, {&seen_, request.width}})) {
        awaited_request_ = queue_.added();
        stage_ = next;
    }
    return false;
}

/// Some devices give results in the network's byte order, and no attribute says so.
bool Connection::check_byte_order() {
    if (has_checked_byte_order_) return true;
    if (stage_ == Stage::fresh) {
        return consult(in_directory(offsetof(DirectoryPage, mark)), {AtomicOp::add, word_size, 0},
                       Stage::reading);
    }
    if (seen_ != DirectoryPage::known_mark) {
        fail(Fault::system, "atomics on ", name(), " through ", workshop_.device.name(),
             " come back with their bytes out of order; set ISOMEM_VERBS_ATOMICS=cpu");
    }
    stage_ = Stage::fresh;
    has_checked_byte_order_ = true;
    return true;
}

bool Connection::atomic_on_nic(const Operation& operation) {
    if (!check_byte_order()) return false;
    fenced_frames_ = frames_.latest();
    const std::optional<Piece> piece = next_piece(operation);
    if (!piece) return false;
    const AtomicRequest& request = operation.request;
    if (request.op == AtomicOp::load) {
        return add_atomic(piece->far, request, {operation.number, nullptr, operation.local});
    }
    const bool is_through =
        is_native(request)
            ? add_atomic(piece->far, request, {operation.number, nullptr, operation.local})
        : request.width == word_size ? compare_until_unchanged(operation, piece->far)
                                     : update_under_lock(operation, piece->far);
    if (is_through) {
        writes_.add(operation.number);
        stage_ = Stage::fresh;
    }
    return is_through;
}

bool Connection::compare_until_unchanged(const Operation& operation, FarAddress word) {
    if (stage_ == Stage::comparing && seen_ == guess_) {
        deliver(operation.local, seen_);
        queue_.note_complete(operation.number);
        return true;
    }
    // The value that was seen last, in whatever word, is as good a first guess as any.
    guess_ = seen_;
    stage_ = Stage::fresh;
    return consult(
        word, {AtomicOp::compare_swap, word_size, outcome_of(operation.request, guess_), guess_},
        Stage::comparing);
}

// To compare and swap the 8 bytes around the word would also write its neighbour back, and could
// undo a store that the peer's CPU makes to that meanwhile.
bool Connection::update_under_lock(const Operation& operation, FarAddress word) {
    const std::uint8_t width = operation.request.width;
    const FarAddress lock =
        in_directory(offsetof(DirectoryPage, locks) +
                     word.address / width % DirectoryPage::lock_count * word_size);
    if (stage_ == Stage::fresh || (stage_ == Stage::locking && seen_ != 0)) {
        return consult(lock, {AtomicOp::compare_swap, word_size, 1, 0}, Stage::locking);
    }
    if (stage_ == Stage::locking) return consult(word, {AtomicOp::load, width}, Stage::reading);

    if (const std::uint64_t outcome = outcome_of(operation.request, seen_);
        stage_ == Stage::reading && outcome != seen_) {
        std::byte* const room = begin_copy(IBV_WR_RDMA_WRITE, width, started_);
        if (room == nullptr) return false;
        std::memcpy(room, &outcome, width);
        aim(word);
        queue_.commit();
    }
    stage_ = Stage::writing;
    // An atomic never overtakes a write.
    if (!add_atomic(lock, {AtomicOp::compare_swap, word_size, 0, 1}, {operation.number}))
        return false;
    queue_.signal_last();
    deliver(operation.local, seen_);
    return true;
}

}  // namespace isomem::verbs
