// A symmetric tensor as one PE holds it.
#pragma once

#include <atomic>

#include "core/context.hpp"
#include "core/team.hpp"
#include "tensor/layout.hpp"

namespace isomem::tensor {

/// All its operations use the default context, so that the program's quiets and barriers cover
/// them.
struct Tensor {
    /// Without a team, this PE has the block but is no member.
    Tensor(Context& default_context, Team* members, const Layout& parts, std::byte* memory,
           bool owns_memory);

    [[nodiscard]] Runtime& runtime() const { return context.runtime(); }
    [[nodiscard]] bool is_on_device() const { return place.region == device_region; }

    void require_membership() const;
    void require_data() const;
    void require_rank(int number) const;
    void require_row(int number) const;

    [[nodiscard]] Remote on(int member) const { return {pes.pe_of(member), place}; }
    [[nodiscard]] std::int64_t* signals_in(int row) const;

    /// Makes the handles that kernels have refuse it.
    void retire() const;

    Context& context;
    const Layout layout;
    std::byte* const block;
    const bool owns_block;
    const Place place;
    const PeSet pes;
    const int rank;               ///< -1 if it is no member
    const std::uint64_t serial;   ///< of no other tensor of this process
    std::atomic<Team*> team;      ///< null once that has been destroyed
    void* team_handle = nullptr;  ///< the program's

    // What streams may yet do with it.
    mutable std::atomic<std::size_t> tasks{0};
    mutable std::atomic<bool> has_gpu_work{false};
};

}  // namespace isomem::tensor
