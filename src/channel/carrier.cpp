#include "channel/carrier.hpp"

#include "channel/hub.hpp"
#include "device/pieces.hpp"

namespace isomem::channel {
namespace {

/// The other peers get their turn after so much, which takes a few milliseconds.
constexpr std::size_t longest_copy = bulk_copy_size;

/// Two fit the ring between PEs of a node.
constexpr std::size_t longest_body = 14 * kib;
static_assert(longest_body + sizeof(Header) <= Transport::max_message);

}  // namespace

Carrier::Carrier(Hub& hub, int pe)
    : hub_(hub), pe_(pe), transport_(hub.runtime.routes.transport_to(pe)) {}

std::size_t Carrier::put(const Job& job, std::size_t done) {
    const Memory::Use of_dest(job.dest);
    const Memory::Use of_source(job.source);
    const Memory& dest = *job.dest;
    const Memory& source = *job.source;
    dest.require_open();
    source.require_open();
    if (dest.holder != nullptr) {
        const Piece piece = piece_at(job.blocks, done, longest_copy);
        Device& copier = dest.holder->is_gpu() ? *dest.holder : *source.holder;
        copier.copy(dest.address + job.dest_offset + piece.dest_offset,
                    source.address + job.source_offset + piece.source_offset, piece.blocks);
        return piece.bytes();
    }
    if (dest.place && !source.holder->is_gpu() &&
        (dest.place->region < region_limit || job.blocks.is_dense(job.blocks.dest_stride)))
        return put_on_network(job, *dest.place + job.dest_offset);
    return put_in_messages(job, done);
}

std::size_t Carrier::put_on_network(const Job& job, Place place) {
    if (!transport_.is_done(pe_, congested_at_, Completion::remote)) return 0;
    const Receipt receipt =
        transport_.put({pe_, place}, job.source->address + job.source_offset, job.blocks, {});
    latest_.ticket = std::max(latest_.ticket, receipt.ticket);
    if (!receipt.is_locally_complete) job.source->note_reader(pe_, receipt.ticket);
    congested_at_ = receipt.is_congested ? receipt.ticket : 0;
    if (receipt.is_congested) transport_.hurry(pe_, receipt.ticket, Completion::remote);
    return job.blocks.size * job.blocks.count;
}

std::size_t Carrier::put_in_messages(const Job& job, std::size_t done) {
    const std::byte* const source = job.source->address + job.source_offset;
    std::span rest(source + done, job.blocks.size * job.blocks.count - done);
    if (job.source->holder->is_gpu() || !job.blocks.is_dense(job.blocks.source_stride)) {
        if (done == 0 ? packed_.empty() : done == packed_from_ + packed_.size()) {
            const Piece piece = piece_at(job.blocks, done, slot_size);
            packed_.resize(piece.bytes());
            packed_from_ = done;
            job.source->holder->copy(packed_.data(), source + piece.source_offset, piece.packing());
        }
        rest = std::span(packed_).subspan(done - packed_from_);
    }
    const Piece piece = piece_at(job.blocks, done, std::min(longest_body, rest.size()));
    const Header header{.kind = Kind::put,
                        .rows = static_cast<std::uint32_t>(piece.blocks.count),
                        .memory = job.dest->id,
                        .offset = job.dest_offset + static_cast<std::size_t>(piece.dest_offset),
                        .width = piece.blocks.size,
                        .pitch = static_cast<std::uint64_t>(piece.blocks.dest_stride)};
    const std::uint64_t number = hub_.post.try_carry(pe_, header, rest.first(piece.bytes()));
    if (number == 0) return 0;
    latest_.message = number;
    if (done + piece.bytes() == job.blocks.size * job.blocks.count) packed_.clear();
    return piece.bytes();
}

void Carrier::follow(const Carrier& other) {
    latest_ = {std::max(latest_.ticket, other.latest_.ticket),
               std::max(latest_.message, other.latest_.message)};
}

bool Carrier::signal(Semaphore& semaphore) {
    return semaphore.try_signal(!hub_.post.is_done(pe_, latest_.message));
}

Carrier::Mark Carrier::mark() {
    if (latest_.ticket != 0) transport_.hurry(pe_, latest_.ticket, Completion::remote);
    if (latest_.message != 0) hub_.post.ask_about(pe_, latest_.message);
    return latest_;
}

bool Carrier::has_reached(const Mark& mark) {
    return transport_.is_done(pe_, mark.ticket, Completion::remote) &&
           hub_.post.is_done(pe_, mark.message);
}

void Carrier::abandon() noexcept {
    if (latest_.ticket != 0) transport_.cancel(pe_);
}

}  // namespace isomem::channel
