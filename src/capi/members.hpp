// The PEs of a collective call: a team, or a deprecated active set.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

class Members {
public:
    explicit Members(shmem_team_t team) : team_(team) {}
    Members(int start, int log_stride, int size, long* sync)
        : is_active_set_(true), start_(start), log_stride_(log_stride), size_(size), sync_(sync) {}

    [[nodiscard]] bool is_active_set() const { return is_active_set_; }

    /// Runs `body` on the members' team, and gives the routine's status.
    template <typename Body>
    [[gnu::always_inline]] int run(Routine routine, Body body) const noexcept {
        return status_of<Scope::collective>(routine, [&](World& world) {
            if (!is_active_set_) return body(team_of(world, team_));
            const auto lease = world.active_sets().acquire(start_, log_stride_, size_, sync_);
            body(*lease.team);
        });
    }

private:
    shmem_team_t team_ = SHMEM_TEAM_INVALID;
    bool is_active_set_ = false;
    int start_ = 0;
    int log_stride_ = 0;
    int size_ = 0;
    long* sync_ = nullptr;
};

}  // namespace isomem::capi
