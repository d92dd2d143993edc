// An ordered set of PEs with its own synchronisation space.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/board.hpp"
#include "core/pe_set.hpp"
#include "core/runtime.hpp"

namespace isomem {

class Team {
public:
    /// `seats` holds what each member claimed. The team leaves ours when it is destroyed.
    Team(Runtime& runtime, PeSet pes, std::span<const Seat> seats, int num_contexts = 0);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const PeSet& pes() const { return pes_; }
    [[nodiscard]] int size() const { return pes_.size; }
    [[nodiscard]] int me() const { return me_; }
    [[nodiscard]] int num_contexts() const { return num_contexts_; }
    [[nodiscard]] Board& board() { return board_; }

    /// The same on every member, and unlike that of any other team in the world.
    [[nodiscard]] std::uint64_t id() const { return id_; }

    /// Room for an entry about each member, so that a collective need not allocate.
    struct Scratch {
        std::vector<const std::byte*> sources;
        std::vector<std::byte*> dests;
        std::vector<std::size_t> offsets;
    };
    [[nodiscard]] Scratch& scratch() { return scratch_; }

private:
    Runtime& runtime_;
    PeSet pes_;
    int me_;
    int num_contexts_;
    Seat seat_;
    std::uint64_t id_;
    Board board_;
    Scratch scratch_;
};

}  // namespace isomem
