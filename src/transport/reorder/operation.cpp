#include "transport/reorder/operation.hpp"

#include <set>

namespace isomem::reorder {
namespace {

constexpr std::size_t most_pieces = 4;
constexpr std::size_t widest_word = 16;

/// The part of a put between two of its blocks or, if it has only one, between two bytes.
Operation piece_of(const Operation& put, std::size_t from, std::size_t to) {
    Operation piece = put;
    piece.signal.reset();
    const bool is_strided = put.blocks.count > 1;
    (is_strided ? piece.blocks.count : piece.blocks.size) = to - from;
    const auto skipped = static_cast<std::ptrdiff_t>(from);
    piece.remote.place.offset +=
        static_cast<std::size_t>(skipped * (is_strided ? put.blocks.dest_stride : 1));
    piece.source = static_cast<const std::byte*>(put.source) +
                   skipped * (is_strided ? put.blocks.source_stride : 1);
    return piece;
}

}  // namespace

void Operation::keep_source() {
    if (source == nullptr) return;
    const auto packed = static_cast<std::ptrdiff_t>(blocks.size);
    copy.resize(bytes());
    copy_blocks(copy.data(), source, {blocks.size, blocks.count, packed, blocks.source_stride});
    blocks.source_stride = packed;
    source = nullptr;
}

std::optional<Receipt> Operation::pass_to(Transport& transport) const {
    const void* const data = source != nullptr ? source : copy.data();
    switch (kind) {
        case Kind::put: return transport.put(remote, data, blocks, signal);
        case Kind::get: return transport.get(result, remote, blocks);
        case Kind::signal: transport.fence(remote.pe); [[fallthrough]];
        case Kind::atomic: return transport.atomic(remote, request, result);
        case Kind::patch: return transport.put_patch(remote, *patch, data);
        case Kind::message:
            if (transport.try_send(remote.pe, handler, copy, {})) return Receipt{};
    }
    return std::nullopt;
}

std::vector<Operation> cut_up(const Operation& put, std::mt19937_64& random) {
    const bool is_strided = put.blocks.count > 1;
    const std::size_t length = is_strided ? put.blocks.count : put.blocks.size;
    std::set ends{length};
    for (std::size_t cuts = length > 1 ? random() % most_pieces : 0; cuts != 0; --cuts) {
        const std::size_t cut = random() % length;
        const std::size_t into_word =
            is_strided ? 0 : (put.remote.place.offset + cut) % widest_word;
        if (cut > into_word) ends.insert(cut - into_word);
    }
    if (ends.size() == 1) return {put};

    std::vector<Operation> pieces;
    std::size_t from = 0;
    for (const std::size_t to : ends) {
        pieces.push_back(piece_of(put, from, to));
        from = to;
    }
    if (put.signal) {
        pieces.push_back({.kind = Operation::Kind::signal,
                          .remote = {put.remote.pe, put.signal->place},
                          .request = put.signal->update});
    }
    return pieces;
}

}  // namespace isomem::reorder
