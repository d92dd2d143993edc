// Which PEs share memory: those of one machine, unless it is split into pretend nodes.
#pragma once

#include <cstdint>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "core/pe_set.hpp"

namespace isomem {

class Nodes {
public:
    using Id = std::uint64_t;

    Nodes(const Bootstrap& bootstrap, int most_pes_each);

    [[nodiscard]] Id node_of(int pe) const {
        return static_cast<Id>(bootstrap_->host_of(pe)) << 32 |
               static_cast<Id>(pe / most_pes_each_);
    }

    /// The PEs of this PE's node, in ascending order.
    [[nodiscard]] const std::vector<int>& local_pes() const { return local_pes_; }
    [[nodiscard]] bool are_several() const { return std::ssize(local_pes_) < bootstrap_->size(); }
    [[nodiscard]] int pes_on_machine() const { return pes_on_machine_; }

    /// The set's members that are on this node, in ascending order.
    [[nodiscard]] std::vector<int> local_members(const PeSet& pes) const;

private:
    const Bootstrap* bootstrap_;
    int most_pes_each_;
    int pes_on_machine_ = 0;
    std::vector<int> local_pes_;
};

/// How the members of a team lie on several nodes. Nodes are numbered by their first members,
/// their leaders. Listing the members node by node gives each a position.
class Spread {
public:
    Spread(const Nodes& nodes, const PeSet& pes, int own_pe);

    [[nodiscard]] int nodes() const { return static_cast<int>(leaders_.size()); }
    [[nodiscard]] int own_node() const { return own_node_; }
    [[nodiscard]] int node_of(int pe) const;

    /// As a PE of the world.
    [[nodiscard]] int leader_of(int node) const { return leaders_[static_cast<unsigned>(node)]; }

    /// The position of a node's leader; for one past the last node, the team's size.
    [[nodiscard]] int start_of(int node) const { return starts_[static_cast<unsigned>(node)]; }

    /// Whether each member's position is its number.
    [[nodiscard]] bool is_in_order() const { return in_order_; }
    [[nodiscard]] int member_at(int position);

private:
    const Nodes& nodes_;
    PeSet pes_;
    int own_node_ = 0;
    bool in_order_ = true;
    std::vector<int> leaders_;
    std::vector<int> starts_;
    std::vector<int> members_;  // by position, once a collective has needed them
};

}  // namespace isomem
