#include "world/team_names.hpp"

#include "base/error.hpp"

namespace isomem {

void TeamNames::give(void* team, std::string_view name) {
    if (name.empty() || name.size() > longest)
        fail(Fault::misuse, "the name has ", name.size(), " bytes; it must have 1 to ", longest);
    const std::lock_guard lock(mutex_);
    if (const auto holder = teams_.find(name); holder != teams_.end() && holder->second != team) {
        fail(Fault::misuse, "another team of this PE is named ", Quoted{name},
             "; choose another name, or rename or destroy that team");
    }
    teams_.erase(names_[team]);
    teams_.emplace(names_[team] = name, team);
}

void TeamNames::forget(void* team) {
    const std::lock_guard lock(mutex_);
    if (const auto named = names_.extract(team)) teams_.erase(named.mapped());
}

std::string TeamNames::name_of(void* team) const {
    const std::lock_guard lock(mutex_);
    const auto found = names_.find(team);
    return found != names_.end() ? found->second : "";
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
