// An ordered set of PEs with its own synchronisation space.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/board.hpp"
#include "core/nodes.hpp"
#include "core/pe_set.hpp"
#include "core/runtime.hpp"
#include "core/stream_turns.hpp"

namespace isomem {

/// The same on every member of a team, and unlike that of any other team of those PEs.
enum class TeamId : std::uint64_t { world, shared, active_sets };

/// A new id from an earlier one, which needs no communication. Two collide by a chance of 2^-63.
TeamId derive(TeamId from, std::uint64_t label);

class Team {
public:
    /// `seats` holds what each member on this node claimed. The team leaves ours when it is
    /// destroyed.
    Team(Runtime& runtime, PeSet pes, TeamId id, std::span<const Seat> seats, int num_contexts = 0);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const PeSet& pes() const { return pes_; }
    [[nodiscard]] int size() const { return pes_.size; }
    [[nodiscard]] int me() const { return me_; }
    [[nodiscard]] int num_contexts() const { return num_contexts_; }

    /// Among the members on this node, which keep their order.
    [[nodiscard]] Board& board() { return board_; }

    /// The board's number for a member on this node.
    [[nodiscard]] int on_board(int member) const;

    [[nodiscard]] bool spans_nodes() const { return spread_ != nullptr; }
    [[nodiscard]] Spread& spread() { return *spread_; }

    [[nodiscard]] Channel program_channel() const { return 2 * static_cast<Channel>(id_); }
    [[nodiscard]] Channel collective_channel() const { return program_channel() + 1; }

    /// A later team may have this one's id, so a member that is ahead may be using that already.
    void allow_forming_again() { may_form_again_ = true; }

    [[nodiscard]] StreamTurns& stream_turns() { return stream_turns_; }
    void await_turn(std::uint64_t turn);

    /// Begins every collective that is not on a stream.
    [[gnu::always_inline]] void await_streams() {
        this_call.team = this;
        if (!stream_turns_.have_all_ended()) [[unlikely]] {
            await_all_turns();
        }
    }

    /// What the program calls it, if anything. Any thread may call these.
    void set_name(std::string_view name);
    [[nodiscard]] std::string name() const;

    /// Every member must ask in each split.
    TeamId id_for_split() { return derive(id_, splits_++); }

private:
    void await_all_turns();

    Runtime& runtime_;
    StreamTurns stream_turns_;
    PeSet pes_;
    int me_;
    int num_contexts_;
    bool may_form_again_ = false;
    TeamId id_;
    std::uint64_t splits_ = 0;
    std::vector<int> local_members_;
    Seat seat_;
    std::unique_ptr<Spread> spread_;
    Board board_;
    mutable SpinLock naming_;
    std::string name_;
};

}  // namespace isomem
