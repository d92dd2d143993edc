#include "world/team_names.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace isomem {
namespace {

auto is_of(void* team) {
    return [team](const auto& entry) { return entry.second == team; };
}

}  // namespace

void TeamNames::give(void* team, std::string_view name) {
    if (name.empty() || name.size() > longest)
        fail(Fault::misuse, "the name has ", name.size(), " bytes; it must have 1 to ", longest);
    const std::lock_guard lock(mutex_);
    if (const auto holder = teams_.find(name); holder != teams_.end() && holder->second != team) {
        fail(Fault::misuse, "another team of this PE is named ", Quoted{name},
             "; choose another name, or rename or destroy that team");
    }
    std::erase_if(teams_, is_of(team));
    teams_.emplace(name, team);
}

void TeamNames::forget(void* team) {
    const std::lock_guard lock(mutex_);
    std::erase_if(teams_, is_of(team));
}

std::string TeamNames::name_of(void* team) const {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(teams_, is_of(team));
    return found != teams_.end() ? found->first : "";
}

void* TeamNames::find(std::string_view name) const {
    constexpr std::size_t longest_list = 200;
    const std::lock_guard lock(mutex_);
    if (const auto found = teams_.find(name); found != teams_.end()) return found->second;
    std::string known;
    for (const auto& [each, team] : teams_) {
        known += known.empty() ? "; it has named " : ", ";
        const bool is_full = known.size() > longest_list;
        known += is_full ? "and others" : to_text(Quoted{each});
        if (is_full) break;
    }
    fail(Fault::misuse, "this PE has no team named ", Quoted{name},
         known.empty() ? "; each member must give the name itself" : known);
}

}  // namespace isomem
