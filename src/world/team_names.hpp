// The names that a PE has given to its teams.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace isomem {

/// A team is known by the program's handle. Any thread may call any member.
class TeamNames {
public:
    static constexpr std::size_t longest = 255;

    /// It replaces the team's earlier name. Fails if another team has it.
    void give(void* team, std::string_view name);
    void forget(void* team);

    /// Empty if it has none.
    [[nodiscard]] std::string name_of(void* team) const;

    /// Fails, with those that there are, if no team has it.
    [[nodiscard]] void* find(std::string_view name) const;

private:
    mutable std::mutex mutex_;
    std::map<std::string, void*, std::less<>> teams_;
};

}  // namespace isomem
