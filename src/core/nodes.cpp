#include "core/nodes.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace isomem {
namespace {

/// Calls `visit(member, node)`, numbering the nodes as they first appear.
template <typename Visit>
void number_nodes(const Nodes& nodes, const PeSet& pes, Visit visit) {
    std::unordered_map<Nodes::Id, std::size_t> numbers;
    for (int member = 0; member < pes.size; ++member) {
        const Nodes::Id id = nodes.node_of(pes.pe_of(member));
        visit(member, numbers.try_emplace(id, numbers.size()).first->second);
    }
}

}  // namespace

Nodes::Nodes(const Bootstrap& bootstrap, int most_pes_each)
    : bootstrap_(&bootstrap), most_pes_each_(most_pes_each) {
    const int rank = bootstrap.rank();
    const int host = bootstrap.host_of(rank);
    for (int pe = 0; pe < bootstrap.size(); ++pe) {
        if (bootstrap.host_of(pe) != host) continue;
        ++pes_on_machine_;
        if (pe / most_pes_each == rank / most_pes_each) local_pes_.push_back(pe);
    }
}

std::vector<int> Nodes::local_members(const PeSet& pes) const {
    std::vector<int> members;
    for (const int pe : local_pes_) {
        if (const int member = pes.member_of(pe); member >= 0) members.push_back(member);
    }
    std::ranges::sort(members);
    return members;
}

Spread::Spread(const Nodes& nodes, const PeSet& pes, int own_pe)
    : nodes_(nodes), pes_(pes), starts_(1) {
    number_nodes(nodes, pes, [&](int member, std::size_t node) {
        if (node == leaders_.size()) {
            leaders_.push_back(pes.pe_of(member));
            starts_.push_back(0);
        }
        ++starts_[node + 1];
        in_order_ = in_order_ && node + 1 == leaders_.size();
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    own_node_ = node_of(own_pe);
}

int Spread::node_of(int pe) const {
    const auto id_of = [&](int each) { return nodes_.node_of(each); };
    return static_cast<int>(std::ranges::find(leaders_, id_of(pe), id_of) - leaders_.begin());
}

int Spread::member_at(int position) {
    if (in_order_) return position;
    if (members_.empty()) {
        members_.resize(static_cast<std::size_t>(pes_.size));
        std::vector<int> next = starts_;
        number_nodes(nodes_, pes_, [&](int member, std::size_t node) {
            members_[static_cast<std::size_t>(next[node]++)] = member;
        });
    }
    return members_[static_cast<std::size_t>(position)];
}

}  // namespace isomem
