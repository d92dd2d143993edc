// The engine of the collectives that only move data: each member offers blocks of its source,
// and copies out of the others' offers what it wants.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "collective/operands.hpp"
#include "core/board.hpp"
#include "kernels/copy.hpp"

namespace isomem::collective::node {

/// What a member offers: one block for all who want it, or a block for each member.
struct Offer {
    const std::byte* source = nullptr;
    std::size_t size = 0;  ///< up to the end of the last block; 0 offers nothing
    bool block_each = false;
    const Span* blocks = nullptr;  ///< null if they follow each other, and have the call's count
    Spacing spacing = {};
};

/// What this member takes from one other: a block, and where it goes.
struct Want {
    Span block = {};
    std::byte* dest = nullptr;
};

/// Each member chooses for itself how to offer. A large symmetric source is read in place, and a
/// further step tells its owner that all have finished. Any other goes through the slots, a piece
/// of each block in each step, which for a small one is a single step. The call's count is the
/// size of the member's largest block.
class Exchange {
public:
    /// Takes the first step.
    Exchange(Board& board, const Call& call, const Offer& offer)
        : board_(board), call_(call), offer_(offer) {
        const auto place =
            offer.size <= eager_limit
                ? std::nullopt
                : board.routes().find_mapped(offer.source, offer.spacing.extent_of(offer.size),
                                             Access::read);
        if (place) {
            std::memcpy(board_.next_payload(), &*place, sizeof *place);
            call_.note = in_place;
            call_.flags = more;
            go_on_ = board_.step(call_) != 0;
        } else {
            post_round(0);
        }
    }

    /// Whether everything offered has been copied into the slot already.
    [[nodiscard]] bool is_source_free() const { return call_.flags == 0; }

    /// Copies what `want_from(member)` gives for each member, and takes the remaining steps.
    template <typename WantFrom>
    void finish(WantFrom want_from, Spacing dest_spacing = {}) {
        // Our own block goes first, since the others' may overwrite our source.
        if (const Want own = want_from(board_.me()); own.block.size != 0) {
            const std::byte* const from = offer_.source + offer_.spacing.offset_of(own.block.start);
            if (from != own.dest)
                move(own.dest, dest_spacing, from, offer_.spacing, own.block.size);
        }
        for (std::size_t round = 0;; post_round(++round)) {
            // Each starts with its neighbour, so that they do not all read one member at once.
            for (int left = board_.size() - 1, member = board_.me(); left > 0; --left) {
                if (++member == board_.size()) member = 0;
                const Want want = want_from(member);
                if (want.block.size != 0) take(member, want, dest_spacing, round);
            }
            if (!go_on_) return;
        }
    }

private:
    static constexpr std::uint8_t more = 1;      // flag: this member needs another step
    static constexpr std::uint8_t in_place = 1;  // note: its payload is its source's place

    /// How much of each block a step carries.
    [[nodiscard]] std::size_t piece_size(std::size_t largest_block) const {
        const auto blocks = static_cast<std::size_t>(offer_.block_each ? board_.size() : 1);
        if (largest_block <= slot_capacity && largest_block * blocks <= slot_capacity) {
            return largest_block;
        }
        return round_down(slot_capacity / blocks, offer_.spacing.element);
    }

    void post_round(std::size_t round) {
        call_.flags = 0;
        if (offer_.size != 0 && call_.note != in_place) {
            const std::size_t piece = piece_size(call_.count);
            const std::size_t done = round * piece;
            std::byte* const payload = board_.next_payload();
            const auto blocks = static_cast<std::size_t>(offer_.block_each ? board_.size() : 1);
            for (std::size_t index = 0; index < blocks; ++index) {
                const Span block = offer_.blocks != nullptr
                                       ? offer_.blocks[index]
                                       : Span{index * call_.count, call_.count};
                const bool is_own = offer_.block_each && static_cast<int>(index) == board_.me();
                if (done >= block.size || is_own) continue;
                move(payload + index * piece, offer_.spacing.packed(),
                     offer_.source + offer_.spacing.offset_of(block.start + done), offer_.spacing,
                     std::min(piece, block.size - done));
            }
            if (done + piece < call_.count) call_.flags = more;
        }
        go_on_ = board_.step(call_) != 0;
    }

    void take(int member, const Want& want, Spacing dest_spacing, std::size_t round) {
        const Board::Post& post = board_.posted(member);
        if (post.call.note == in_place) {
            if (round != 0) return;
            Place place{};
            std::memcpy(&place, post.payload.data(), sizeof place);
            const Remote block{board_.pe_of(member),
                               place + offer_.spacing.offset_of(want.block.start)};
            return move(want.dest, dest_spacing, board_.routes().mapped(block), offer_.spacing,
                        want.block.size);
        }
        const std::size_t piece = piece_size(post.call.count);
        const std::size_t done = round * piece;
        if (done >= want.block.size) return;
        const auto index = static_cast<std::size_t>(offer_.block_each ? board_.me() : 0);
        move(want.dest + dest_spacing.offset_of(done), dest_spacing,
             post.payload.data() + index * piece, offer_.spacing.packed(),
             std::min(piece, want.block.size - done));
    }

    Board& board_;
    Call call_;
    Offer offer_;
    bool go_on_ = false;
};

}  // namespace isomem::collective::node
