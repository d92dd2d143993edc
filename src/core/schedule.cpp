#include "core/schedule.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.hpp"

namespace isomem {
namespace {

/// The parts of the machine that hold a member, outermost first, down to a depth.
std::array<int, 3> domain(const Locality& place, int depth) {
    return {depth > 0 ? place.package : 0, depth > 1 ? place.numa_node : 0,
            depth > 2 ? place.cache : 0};
}

/// Cuts the members of one domain into groups of nearly equal size, and keeps the first of each.
void form_groups(std::span<const int> members, int own, Schedule& schedule,
                 std::vector<int>& leaders) {
    const std::size_t groups = divide_up(members.size(), Schedule::group_size);
    for (std::size_t index = 0; index < groups; ++index) {
        const std::size_t from = members.size() * index / groups;
        const int leader = leaders.emplace_back(members[from]);
        for (std::size_t at = from + 1; at < members.size() * (index + 1) / groups; ++at) {
            if (leader == own) schedule.children.push_back(members[at]);
            if (members[at] == own) schedule.parent = leader;
        }
    }
}

}  // namespace

Schedule Schedule::plan(std::span<const Locality> places, int member) {
    Schedule schedule;
    std::vector<int>& roots = schedule.roots;
    roots.resize(places.size());
    std::iota(roots.begin(), roots.end(), 0);

    int depth = 3;
    const auto domain_of = [&](int each) {
        return domain(places[static_cast<std::size_t>(each)], depth);
    };
    std::ranges::stable_sort(roots, {}, domain_of);
    while (roots.size() > group_size) {
        std::vector<int> leaders;
        for (auto from = roots.begin(); from != roots.end();) {
            const auto to = std::find_if(
                from, roots.end(), [&](int each) { return domain_of(each) != domain_of(*from); });
            form_groups({from, to}, member, schedule, leaders);
            from = to;
        }
        if (leaders.size() == roots.size()) --depth;  // each domain is down to one
        roots = std::move(leaders);
    }
    return schedule;
}

}  // namespace isomem
