// Evenly spaced PEs, of the world or of a node, which is what every team and active set is.
#pragma once

#include <algorithm>
#include <compare>
#include <vector>

#include "base/error.hpp"

namespace isomem {

struct PeSet {
    int start;
    int stride;
    int size;
    /// If set, the spacing is within this ascending list, and not within the world.
    const std::vector<int>* among = nullptr;

    [[nodiscard]] bool has_member(int member) const {
        return static_cast<unsigned>(member) < static_cast<unsigned>(size);
    }
    [[nodiscard]] int pe_of(int member) const {
        const int index = start + member * stride;
        return among == nullptr ? index : (*among)[static_cast<unsigned>(index)];
    }

    /// `role` is such as "PE" or "root".
    void require_member(int member, const char* role) const {
        if (!has_member(member)) [[unlikely]] {
            fail(Fault::misuse, role, " ", member, " is out of range; the PEs here are 0 to ",
                 size - 1);
        }
    }

    [[nodiscard]] int checked_pe_of(int member) const {
        require_member(member, "PE");
        return pe_of(member);
    }

    /// The PE's number in the set, or -1.
    [[nodiscard]] int member_of(int pe) const {
        const auto index =
            among == nullptr ? pe : std::ranges::lower_bound(*among, pe) - among->begin();
        const int member = (static_cast<int>(index) - start) / stride;
        return has_member(member) && pe_of(member) == pe ? member : -1;
    }

    /// Whether these are distinct members of a set of `parent_size`.
    [[nodiscard]] bool fits_in(int parent_size) const {
        const long last = start + (size - 1L) * stride;
        return size > 0 && start >= 0 && start < parent_size && last >= 0 && last < parent_size &&
               (stride != 0 || size == 1);
    }

    /// The PEs of those of our members that `part`, which must fit, selects.
    [[nodiscard]] PeSet select(const PeSet& part) const {
        return {start + part.start * stride, part.size == 1 ? 1 : stride * part.stride, part.size,
                among};
    }

    auto operator<=>(const PeSet&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

}  // namespace isomem
