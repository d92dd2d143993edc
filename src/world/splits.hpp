// The teams that a program makes by splitting others.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "base/pool.hpp"
#include "core/team.hpp"

namespace isomem {

using TeamPlace = Pool<Team>::Place;

/// A split is one step on the parent's board, in which each PE posts its seat in each new team.
/// It fails on every member alike, with Fault::exhausted, if there can be no such team.
class Splits {
public:
    Splits(Runtime& runtime, std::size_t most_teams) : runtime_(runtime), most_(most_teams) {
        if (runtime.audit) teams_.reuse_very_late();
    }

    /// Null on a PE that is not among the members, which are numbered in the parent.
    TeamPlace* split_strided(Team& parent, PeSet members, int num_contexts);

    /// This PE's row and column.
    std::array<TeamPlace*, 2> split_2d(Team& parent, int xrange, std::array<int, 2> num_contexts);

    void destroy(TeamPlace& team);
    void destroy_all();

private:
    struct Request {
        PeSet members;
        int num_contexts;
    };

    std::array<TeamPlace*, 2> split(Team& parent, Call call, std::span<const Request> requests);

    Runtime& runtime_;
    std::size_t most_;
    std::atomic<std::size_t> live_{0};
    Pool<Team> teams_;
};

}  // namespace isomem
