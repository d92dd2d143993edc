#include "transport/verbs/connection.hpp"

#include <algorithm>
#include <cstring>

namespace isomem::verbs {
namespace {

/// Up to this, copying a symmetric source is cheaper than waiting until the device has read it.
constexpr std::size_t most_copied = 4 * kib;

/// Up to this, a get is copied, so that a word in its dest is stored once and whole.
constexpr std::size_t most_bounced_reads = 16;

/// From this size, the device should start on a piece while the next is copied.
constexpr std::size_t long_copy = 4 * kib;

static_assert(Transport::max_message <= frame_payload && sizeof(Header) <= 64);

}  // namespace

Connection::Connection(const Means& means, int pe)
    : workshop_(means.workshop),
      directory_(means.directory),
      atomics_(means.atomics),
      pe_(pe),
      queue_(means.workshop, means.receives, pe) {}

void Connection::open(const Greeting& answer) {
    if (!queue_.is_open()) return;
    peer_ = answer;
    workshop_.device.connect(queue_.pair(), pe_, answer);
    is_open_ = true;
}

void Connection::close() noexcept {
    queue_.close();
    is_open_ = is_starved_ = false;
    backlog_.clear();
}

Connection::Awaits Connection::prepare(Operation& operation) const {
    const Strip& local = operation.local;
    switch (operation.kind) {
        case Operation::Kind::write:
            operation.is_borrowed = std::min(local.block(), operation.block) > most_copied &&
                                    directory_.find(local.base()).size != 0;
            return operation.is_borrowed ? retirement : start;
        case Operation::Kind::read: return retirement;
        case Operation::Kind::atomic: return local.size() != 0 ? reply : nothing;
        default: return start;
    }
}

Receipt Connection::issue(Operation operation) {
    const bool is_numbered = operation.kind < Operation::Kind::fence;
    operation.number = is_numbered ? ++issued_ : issued_;
    if (!is_numbered && has_backlog() && backlog_.back().operation.kind == operation.kind)
        return {};
    const Awaits awaits = prepare(operation);
    const bool has_started = backlog_.empty() && advance(operation);
    if (!has_started && queue_.is_open()) {
        Waiting& waiting = backlog_.emplace_back(Waiting{operation});
        waiting.head.assign(operation.head.begin(), operation.head.end());
        if (operation.kind == Operation::Kind::frames && operation.frame == Kind::message) {
            const Strip& body = operation.local;
            waiting.head.insert(waiting.head.end(), body.base(), body.base() + body.size());
            waiting.operation.local = {};
        }
        waiting.operation.head = waiting.head;
    }
    return {operation.number * ways + awaits, awaits == nothing || (awaits == start && has_started),
            is_congested()};
}

Receipt Connection::joined(Receipt put, Receipt signal) {
    return {signal.ticket + put.ticket % ways, put.is_locally_complete, signal.is_congested};
}

void Connection::hurry(Ticket ticket, Completion completion) {
    if (is_done(ticket, completion) || ticket / ways <= settled_) return;
    if (completion == Completion::remote) {
        settled_ = issued_;
        issue({Operation::Kind::settle});
    } else if (ticket % ways == retirement) {
        issue({Operation::Kind::retire});
    }
}

bool Connection::is_done(Ticket ticket, Completion completion) const {
    const std::uint64_t number = ticket / ways;
    const bool is_retired = queue_.retired_operations() >= number;
    if (completion == Completion::remote) {
        return is_retired && !writes_.is_any_up_to(number) && !frames_.is_any_up_to(number);
    }
    switch (ticket % ways) {
        case start: return started_ >= number;
        case retirement: return is_retired;
        case reply:
            return is_retired &&
                   (answered_ == asked_ || questions_[answered_ % most_questions].number > number);
        default: return true;
    }
}

void Connection::pump() {
    is_starved_ = false;
    while (!backlog_.empty() && advance(backlog_.front().operation)) backlog_.pop_front();
}

bool Connection::advance(Operation& operation) {
    if (!is_open_ || queue_.retired() < awaited_request_) return false;
    bool is_through = false;
    switch (operation.kind) {
        case Operation::Kind::write: is_through = write(operation); break;
        case Operation::Kind::read: is_through = read(operation); break;
        case Operation::Kind::frames: is_through = send_frames(operation); break;
        case Operation::Kind::atomic:
            is_through =
                is_for_nic(operation.request) ? atomic_on_nic(operation) : send_atomic(operation);
            break;
        case Operation::Kind::fence: return fence();
        case Operation::Kind::settle: return settle();
        case Operation::Kind::retire: return has_room(0) && (queue_.signal_last() || flush());
    }
    if (is_through) started_ = operation.number;
    return is_through;
}

/// A full queue always has a completion to come.
bool Connection::has_room(std::size_t count) {
    if (!workshop_.completions.can_book()) {
        is_starved_ = true;
        return false;
    }
    return count == 0 || queue_.has_room(count);
}

std::byte* Connection::take_buffer(std::size_t size) {
    if (!has_room()) return nullptr;
    std::byte* const buffer = workshop_.buffers.take(size);
    if (buffer == nullptr) is_starved_ = true;
    return buffer;
}

void Connection::release_buffers() {
    if (!is_open_ || queue_.awaits_completion() || !workshop_.completions.can_book()) return;
    if (!queue_.signal_last()) flush();
}

/// Adds a request, and gives the room for its bytes. Null if there is none yet.
std::byte* Connection::begin_copy(ibv_wr_opcode opcode, std::size_t size,
                                  std::uint64_t operations) {
    if (size <= workshop_.device.max_inline()) {
        if (!has_room()) return nullptr;
        Workshop::Link& link = queue_.add(opcode, {operations});
        link.request.send_flags |= IBV_SEND_INLINE;
        link.data = {reinterpret_cast<std::uintptr_t>(link.bytes.data()),
                     static_cast<std::uint32_t>(size), 0};
        ++workshop_.effort.inline_requests;
        return link.bytes.data();
    }
    std::byte* const buffer = take_buffer(size);
    if (buffer == nullptr) return nullptr;
    queue_.add(opcode, {operations, buffer}).data = workshop_.buffers.describe(buffer, size);
    workshop_.effort.copied_bytes += size;
    return buffer;
}

/// For the read or write that was just added.
void Connection::aim(FarAddress far) {
    workshop_.chain[workshop_.chained - 1].request.wr.rdma = {far.address, far.key};
}

bool Connection::read_through_buffer(FarAddress far, WorkQueue::Work work, bool is_signalled) {
    work.buffer = take_buffer(work.size);
    if (work.buffer == nullptr) return false;
    queue_.add(IBV_WR_RDMA_READ, work).data = workshop_.buffers.describe(work.buffer, work.size);
    workshop_.effort.copied_bytes += work.size;
    aim(far);
    queue_.commit(is_signalled);
    return true;
}

// The peer may be adding to its list while we read it. But the extent that we need was there before
// its address could be known, and so were all before it. Those after it are left for another time.
const Extent* Connection::find_extent(Place place) {
    const auto holds = [&](const Extent& each) { return each.holds(place); };
    if (!extents_.empty() && holds(extents_[recent_extent_])) return &extents_[recent_extent_];
    if (!listing_.empty()) {
        const auto last = std::ranges::find_if(listing_, holds);
        if (last == listing_.end()) {
            fail(Fault::broken, name(), " has no memory at offset ", place.offset, " of region ",
                 place.region, "; has every PE made the same allocations?");
        }
        extents_.assign(listing_.begin(), last + 1);
        listing_ = std::vector<Extent>();
    }
    if (const auto found = std::ranges::find_if(extents_, holds); found != extents_.end()) {
        recent_extent_ = static_cast<std::size_t>(found - extents_.begin());
        return &*found;
    }
    constexpr std::uint32_t size = sizeof DirectoryPage::extents;
    static_assert(size <= send_size);
    std::vector<Extent> listing(DirectoryPage::most_extents);
    if (read_through_buffer(in_directory(offsetof(DirectoryPage, extents)),
                            {started_, nullptr, {listing.data(), size}, 0, size}, true)) {
        listing_ = std::move(listing);
        awaited_request_ = queue_.added();
    }
    return nullptr;
}

bool Connection::may_use_memory() {
    if (!frames_.is_any_up_to(fenced_frames_)) return true;
    if (frames_.needs_asking(fenced_frames_)) sync();
    return false;
}

std::optional<Connection::Piece> Connection::next_piece(const Operation& operation) {
    if (!may_use_memory()) return std::nullopt;
    Place place = operation.place;
    std::size_t left = operation.block;
    if (operation.done != 0) {
        const std::size_t within = operation.done % operation.block;
        const auto blocks = static_cast<std::ptrdiff_t>(operation.done / operation.block);
        place.offset += static_cast<std::size_t>(blocks * operation.stride) + within;
        left -= within;
    }
    const Extent* const extent = find_extent(place);
    if (extent == nullptr) return std::nullopt;
    const std::size_t within = place.offset - extent->offset;
    const std::size_t most = std::min(workshop_.device.max_message(), peer_.endpoint.max_message);
    return Piece{{extent->address + within, extent->key},
                 std::min({left, extent->size - within, most})};
}

/// The next bytes of the local buffer, up to `size`, if the device can reach them where they are.
std::optional<ibv_sge> Connection::find_registered(const Operation& operation,
                                                   std::size_t size) const {
    const std::span bytes = operation.local.block_from(operation.done);
    const Directory::Run run = directory_.find(bytes.data());
    if (run.size == 0) return std::nullopt;
    return ibv_sge{reinterpret_cast<std::uintptr_t>(bytes.data()),
                   static_cast<std::uint32_t>(std::min({size, bytes.size(), run.size})), run.key};
}

bool Connection::write(Operation& operation) {
    const std::size_t total = operation.local.size();
    while (operation.done < total) {
        const std::optional<Piece> piece = next_piece(operation);
        if (!piece || !order_writes()) return false;
        const auto source =
            operation.is_borrowed ? find_registered(operation, piece->size) : std::nullopt;
        const std::size_t size = source ? source->length : std::min(piece->size, send_size);
        const std::uint64_t operations =
            operation.done + size == total ? operation.number : started_;
        if (source) {
            if (!has_room()) return false;
            queue_.add(IBV_WR_RDMA_WRITE, {operations}).data = *source;
        } else {
            std::byte* const room = begin_copy(IBV_WR_RDMA_WRITE, size, operations);
            if (room == nullptr) return false;
            operation.local.pack(operation.done, room, size);
        }
        aim(piece->far);
        queue_.commit();
        if (!source && size >= long_copy) workshop_.ring();
        writes_.add(operation.number);
        operation.done += size;
    }
    return true;
}

bool Connection::read(Operation& operation) {
    const Strip& dest = operation.local;
    while (operation.done < dest.size()) {
        const std::optional<Piece> piece = next_piece(operation);
        if (!piece) return false;
        // One read and a scatter here beat a read for each short block.
        const bool is_direct =
            dest.block() > (dest.is_contiguous() ? most_bounced_reads : most_copied);
        const auto room = is_direct ? find_registered(operation, piece->size) : std::nullopt;
        const auto size =
            static_cast<std::uint32_t>(room ? room->length : std::min(piece->size, send_size));
        const bool is_last = operation.done + size == dest.size();
        const std::uint64_t operations = is_last ? operation.number : started_;
        if (room) {
            if (!has_room()) return false;
            queue_.add(IBV_WR_RDMA_READ, {operations}).data = *room;
            aim(piece->far);
            queue_.commit(is_last);
        } else if (!read_through_buffer(piece->far,
                                        {operations, nullptr, dest, operation.done, size},
                                        is_last || size >= long_copy)) {
            return false;
        }
        operation.done += size;
    }
    writes_.note_asked(operation.number);
    return true;
}

bool Connection::send_frames(Operation& operation) {
    const std::span head = operation.head;
    for (bool is_last = false; !is_last;) {
        const std::size_t size = std::min(operation.local.size() - operation.done, frame_payload);
        is_last = operation.done + size == operation.local.size();
        const Header header{operation.frame,
                            operation.detail,
                            0,
                            operation.place.region,
                            operation.place.offset + operation.done,
                            head.size() + size};
        std::byte* const room = begin_copy(IBV_WR_SEND, sizeof header + header.size,
                                           is_last ? operation.number : started_);
        if (room == nullptr) return false;
        std::memcpy(room, &header, sizeof header);
        copy_bytes(room + sizeof header, head.data(), head.size());
        operation.local.pack(operation.done, room + sizeof header + head.size(), size);
        queue_.commit();
        workshop_.ring();
        if (operation.frame != Kind::message) frames_.add(operation.number);
        operation.done += size;
    }
    return true;
}

bool Connection::send_atomic(const Operation& operation) {
    const AtomicRequest& request = operation.request;
    const bool fetches = operation.local.size() != 0;
    if (fetches && asked_ - answered_ == most_questions) return false;
    fence_nic_atomics();  // a PE's atomics keep their order, whoever executes them
    const struct {
        Header header;
        Operands operands;
    } frame{{fetches ? Kind::fetch : Kind::atomic, static_cast<std::uint8_t>(request.op), 0,
             operation.place.region, operation.place.offset, request.width},
            {request.operand, request.expected}};
    std::byte* const room = begin_copy(IBV_WR_SEND, sizeof frame, operation.number);
    if (room == nullptr) return false;
    std::memcpy(room, &frame, sizeof frame);
    queue_.commit(fetches);
    frames_.add(operation.number);
    if (fetches) note_question(operation.number, operation.local);
    return true;
}

void Connection::note_question(std::uint64_t number, const Strip& answer) {
    questions_[asked_++ % most_questions] = {number, answer};
    frames_.note_asked(number);
    writes_.note_asked(number);
}

void Connection::fence_nic_atomics() {
    if (last_nic_atomic_ > queue_.retired()) queue_.fence_next();
}

bool Connection::fence() {
    fenced_writes_ = writes_.latest();
    fenced_frames_ = frames_.latest();
    fence_nic_atomics();
    return true;
}

bool Connection::settle() {
    if (!has_room(0)) return false;
    if (frames_.needs_asking(started_)) return sync();
    if (writes_.needs_asking(started_) || !queue_.signal_last()) return has_room() && flush();
    return true;
}

/// Asks the peer's CPU to say when it has executed all frames.
bool Connection::sync() {
    if (asked_ - answered_ == most_questions) return false;
    fence_nic_atomics();
    const Header header{Kind::sync};
    std::byte* const room = begin_copy(IBV_WR_SEND, sizeof header, started_);
    if (room == nullptr) return false;
    std::memcpy(room, &header, sizeof header);
    queue_.commit(true);
    note_question(started_, {});
    return true;
}

/// On its way to memory it cannot pass the writes before it.
void Connection::read_any_word() {
    fence_nic_atomics();
    queue_.add(IBV_WR_RDMA_READ, {started_}).data = workshop_.buffers.sink();
    aim(in_directory(offsetof(DirectoryPage, mark)));
}

/// It takes the queue's spare place, which is free whenever the last request is not signalled.
bool Connection::flush() {
    read_any_word();
    queue_.commit(true);
    writes_.note_asked(started_);
    return true;
}

/// Firmware that forces relaxed ordering, or places packets as they come, lets writes pass each
/// other, and no attribute says so. The device does the waiting, and the caller goes on.
bool Connection::order_writes() {
    if (!writes_.is_any_up_to(fenced_writes_)) [[likely]] {
        return true;
    }
    if (!has_room()) return false;
    read_any_word();
    queue_.commit();
    queue_.fence_next();
    fenced_writes_ = 0;
    return true;
}

void Connection::take_completion(const ibv_wc& completion) {
    queue_.retire(completion);
    writes_.confirm(queue_.operations_before_read());
}

void Connection::deliver(const Strip& fetched, std::uint64_t word) {
    if (fetched.size() == sizeof word) std::memcpy(fetched.base(), &word, sizeof word);
    if (fetched.size() == sizeof word / 2) std::memcpy(fetched.base(), &word, sizeof word / 2);
}

void Connection::take_reply(std::uint64_t value) {
    if (answered_ == asked_) fail(Fault::broken, name(), " sent a reply that nobody asked for");
    const Question& question = questions_[answered_++ % most_questions];
    deliver(question.answer, value);
    frames_.confirm(question.number);
    writes_.confirm(question.number);
}

}  // namespace isomem::verbs
