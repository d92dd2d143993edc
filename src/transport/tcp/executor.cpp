#include "transport/tcp/executor.hpp"

#include <cstring>

#include "base/cpu.hpp"
#include "base/error.hpp"

namespace isomem::tcp {
namespace {

/// Holds any short frame. It is also the most of a long payload that is copied twice.
constexpr std::size_t staging_size = short_payload + 256;
static_assert(Transport::max_message <= short_payload);

/// Blocks up to this size may be flags, which must be read and written in one piece.
constexpr std::size_t largest_word = 16;

/// While more than this waits to be sent, replies are not copied, which bounds their memory.
constexpr std::size_t most_copied_replies = 64 * kib;

/// Each thread of a peer has one get of a patch under way, and this allows for 256.
constexpr std::size_t most_packed_replies = 256 * longest_patch_get;

constexpr Spacing one_block{1, 0};

template <typename Value>
Value read(const std::byte* bytes) {
    Value value{};
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

/// The bytes after a header that must have come before anything is done.
std::size_t size_after(const Header& header) {
    switch (header.kind) {
        case Kind::strided_put:
        case Kind::strided_get: return sizeof(Spacing);
        case Kind::atomic:
        case Kind::fetch: return sizeof(Operands);
        case Kind::patch_put:
        case Kind::patch_get: return sizeof(Patch);
        case Kind::message:
            if (header.size <= Transport::max_message) return header.size;
            fail(Fault::broken, "a message of ", header.size, " bytes");
        default: return 0;
    }
}

}  // namespace

Executor::Room Executor::room() {
    if (!staging_) staging_ = std::make_unique_for_overwrite<std::byte[]>(staging_size);
    Room room{{}, {staging_.get() + end_, staging_size - end_}};
    if (payload_) {
        Payload& payload = *payload_;
        payload.is_discarded = payload.is_discarded || exposure_.is_withdrawn(payload.region);
        if (payload.dest.size() > short_payload && payload.dest.is_contiguous() &&
            payload.tensor == nullptr && !payload.is_discarded) {
            room.direct = {payload.dest.base() + payload.done, payload.dest.size() - payload.done};
            // Just enough to see what follows, which may be another long payload.
            room.staged = room.staged.first(256);
        }
    }
    offered_directly_ = room.direct.size();
    return room;
}

void Executor::received(std::size_t bytes) {
    const std::size_t direct = std::min(bytes, offered_directly_);
    if (payload_) payload_->done += direct;
    end_ += bytes - direct;
    while (payload_ ? take_payload(*payload_) : take_frame()) continue;
    if (begin_ != 0) std::memmove(staging_.get(), staging_.get() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
}

/// Most frames of a stream are small puts, which this takes in a fifth of the instructions.
void Executor::take_whole_puts() {
    while (end_ - begin_ >= sizeof(Header)) {
        const std::byte* const start = staging_.get() + begin_;
        const auto header = read<Header>(start);
        if (header.kind != Kind::put || header.size > end_ - begin_ - sizeof header) return;
        std::byte* const dest = exposure_.find_writable({header.region, header.offset}, header.size,
                                                        sender_.same_program);
        if (dest == nullptr) return;
        order_stores();
        copy_bytes(dest, start + sizeof header, header.size);
        begin_ += sizeof header + header.size;
        ++executed_;
    }
}

bool Executor::take_frame() {
    take_whole_puts();
    if (end_ - begin_ < sizeof(Header)) return false;
    const std::byte* const start = staging_.get() + begin_;
    const auto header = read<Header>(start);
    const std::size_t size = sizeof header + size_after(header);
    if (end_ - begin_ < size) return false;
    begin_ += size;
    order_stores();  // any frame may come after a fence
    execute(header, start + sizeof header);
    return true;
}

void Executor::execute(const Header& header, const std::byte* rest) {
    switch (header.kind) {
        case Kind::put: return begin_put(header, one_block);
        case Kind::strided_put: return begin_put(header, read<Spacing>(rest));
        case Kind::get: return reply(resolve(header, one_block, false));
        case Kind::strided_get: return reply(resolve(header, read<Spacing>(rest), false));
        case Kind::atomic:
        case Kind::fetch: return execute_atomic(header, read<Operands>(rest));
        case Kind::patch_put: return begin_patch(header, read<Patch>(rest));
        case Kind::patch_get: return reply_with_patch(header, read<Patch>(rest));
        case Kind::message:
            return exposure_.handler(header.detail)(sender_.pe, {rest, header.size});
        case Kind::sync: owes_ack_ = true; return;
        case Kind::ack: return requester_.take_ack(header.offset);
        case Kind::reply:
            return begin_payload(
                {Kind::reply, 0, requester_.begin_reply(header.offset, header.size)});
        case Kind::goodbye: has_heard_goodbye_ = true; return;
    }
    fail(Fault::broken, "a frame of the unknown kind ", static_cast<int>(header.kind));
}

Strip Executor::resolve(const Header& header, Spacing spacing, bool writes) const {
    if (header.region >= region_limit && header.kind != Kind::put &&
        header.kind != Kind::strided_put) {
        fail(Fault::broken, "an access to region ", header.region, " that is not a put");
    }
    return exposure_.resolve(
        {{header.region, header.offset}, header.size, spacing, writes, sender_.same_program});
}

void Executor::begin_put(const Header& header, Spacing spacing) {
    if (exposure_.is_withdrawn(header.region)) [[unlikely]] {
        const Strip nowhere(nullptr, checked_total(header.size, spacing.count));
        return begin_payload({Kind::put, header.region, nowhere, nullptr, 0, true});
    }
    begin_payload({Kind::put, header.region, resolve(header, spacing, true)});
}

void Executor::begin_patch(const Header& header, const Patch& patch) {
    std::byte* const tensor = exposure_.resolve(header, patch, sender_.same_program);
    if (!patch_) patch_ = std::make_unique<Patch>();
    *patch_ = patch;
    begin_payload({Kind::patch_put, header.region, {nullptr, header.size}, tensor});
}

void Executor::execute_atomic(const Header& header, Operands operands) {
    const std::uint64_t earlier = exposure_.execute_atomic(header, operands, sender_.same_program);
    if (header.kind == Kind::fetch) return reply({&earlier, header.size});
    ++executed_;
}

void Executor::begin_payload(Payload payload) {
    if (!take_payload(payload)) payload_ = payload;
}

/// True if it is now complete.
bool Executor::take_payload(Payload& payload) {
    const std::size_t missing = payload.dest.size() - payload.done;
    std::size_t bytes = std::min(missing, end_ - begin_);
    if (bytes < missing) {
        if (payload.dest.size() <= short_payload) return false;
        if (payload.tensor != nullptr) bytes = round_down(bytes, size_of(patch_->packed_type));
        if (payload.dest.block() <= largest_word) bytes = round_down(bytes, payload.dest.block());
    }
    if (!payload.is_discarded) apply(payload, bytes);
    begin_ += bytes;
    payload.done += bytes;
    if (bytes < missing) return false;
    end_payload(payload.kind);
    return true;
}

void Executor::apply(const Payload& payload, std::size_t bytes) const {
    const std::byte* const source = staging_.get() + begin_;
    if (payload.tensor == nullptr) return payload.dest.unpack(payload.done, source, bytes);
    const std::size_t size = size_of(patch_->packed_type);
    for (std::size_t done = 0; done < bytes;) {
        const Patch part = patch_->part(
            box_at(patch_->box.counts, (payload.done + done) / size, (bytes - done) / size));
        exposure_.apply(payload.tensor, part, source + done);
        done += part.packed_size();
    }
}

void Executor::end_payload(Kind kind) {
    payload_.reset();
    if (kind == Kind::reply) return requester_.end_reply();
    ++executed_;
}

template <typename Append>
void Executor::reply_by(std::size_t size, Append append) {
    while (!reply_ends_.empty() && reply_ends_.front() <= queue_.sent()) reply_ends_.pop_front();
    if (reply_ends_.size() >= most_owed_replies) {
        fail(Fault::broken, "more than ", most_owed_replies, " requests without reading a reply");
    }
    queue_.append(Header{Kind::reply, 0, 0, 0, ++executed_, size});
    append();
    reply_ends_.push_back(queue_.queued());
    owes_ack_ = false;
}

// A borrowed source is read after later operations have been applied. That is allowed: nothing
// orders a get before them but its completion, and by then all of it has been read.
void Executor::reply(const Strip& source) {
    reply_by(source.size(), [&] {
        if (source.size() <= largest_word ||
            (source.size() <= short_payload && queue_.copied_bytes() < most_copied_replies)) {
            queue_.copy(source);
        } else {
            queue_.borrow(source, 0);
        }
    });
}

void Executor::reply_with_patch(const Header& header, const Patch& patch) {
    std::byte* const tensor = exposure_.resolve(header, patch, sender_.same_program);
    if (queue_.copied_bytes() > most_packed_replies)
        fail(Fault::broken, "requests for parts of tensors without reading the replies");
    reply_by(header.size,
             [&] { patch.out_of(tensor, patch.packed_at(queue_.extend(header.size))).run(); });
}

void Executor::acknowledge() {
    if (!owes_ack_ || queue_.sent() < ack_end_) return;
    queue_.append(Header{Kind::ack, 0, 0, 0, executed_});
    ack_end_ = queue_.queued();
    owes_ack_ = false;
}

}  // namespace isomem::tcp
