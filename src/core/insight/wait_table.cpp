#include "core/insight/wait_table.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "base/columns.hpp"

namespace isomem {
namespace {

constexpr std::size_t most_lines = 40;

std::string words_in(std::span<const char> field) { return printable(text_in(field)); }

class WaitReader {
public:
    WaitReader(const Nodes& nodes, int pes, std::span<const WaitRecord> waits)
        : nodes_(nodes), pes_(pes) {
        for (const WaitRecord& wait : waits) {
            if (wait.size != 0) arrived_[key_of(wait)].insert(wait.pe);
            if (wait.behind >= 0) ahead_[{words_in(wait.subject), wait.pe}] = wait.behind;
        }
    }

    std::string awaited_by(const WaitRecord& wait) {
        std::string subject = words_in(wait.subject);
        if (wait.behind >= 0) return text(subject, ", which PE ", holder_for(wait), " holds");
        if (wait.size == 0 || !subject.empty()) return subject;
        const auto [entry, is_new] = absent_.try_emplace(key_of(wait));
        if (is_new) entry->second = absent_from(wait);
        const std::string name = words_in(wait.team_name);
        return text(entry->second,
                    name.empty() ? "the team of " + list_of_pes(members_of(wait)) : name);
    }

    /// addr2line runs once for each.
    const std::string& place_of(CallSite site) {
        site.file.back() = 0;
        const auto [entry, is_new] = places_.try_emplace(site);
        if (is_new && places_.size() <= most_lines) entry->second = printable(site.describe());
        return entry->second;
    }

private:
    using TeamKey = std::pair<std::uint64_t, Nodes::Id>;

    /// The nodes' shared teams all have one id.
    [[nodiscard]] TeamKey key_of(const WaitRecord& wait) const {
        return {wait.team, wait.is_among_node != 0 ? nodes_.node_of(wait.pe) : wait.start};
    }

    [[nodiscard]] std::vector<int> members_of(const WaitRecord& wait) const {
        std::vector<int> all(static_cast<std::size_t>(pes_));
        std::iota(all.begin(), all.end(), 0);
        if (wait.is_among_node != 0)
            std::erase_if(all,
                          [&](int pe) { return nodes_.node_of(pe) != nodes_.node_of(wait.pe); });
        std::vector<int> members;
        for (std::int64_t member = 0; member < std::min(wait.size, pes_); ++member) {
            const auto at = static_cast<std::size_t>(wait.start + member * wait.stride);
            if (at < all.size()) members.push_back(all[at]);
        }
        std::ranges::sort(members);
        return members;
    }

    std::string absent_from(const WaitRecord& wait) {
        std::vector<int> absent = members_of(wait);
        std::erase_if(absent, [&](int pe) { return arrived_[key_of(wait)].contains(pe); });
        return absent.empty() ? "data; all have arrived in "
                              : text(list_of_pes(absent), " to arrive in ");
    }

    /// It is at the front of the queue.
    [[nodiscard]] int holder_for(const WaitRecord& wait) const {
        const std::string lock = words_in(wait.subject);
        int holder = wait.behind;
        for (int steps = 0; steps < pes_; ++steps) {
            const auto next = ahead_.find({lock, holder});
            if (next == ahead_.end() || next->second == holder) break;
            holder = next->second;
        }
        return holder;
    }

    const Nodes& nodes_;
    int pes_;
    std::map<TeamKey, std::set<int>> arrived_;
    std::map<TeamKey, std::string> absent_;
    std::map<std::pair<std::string, int>, int> ahead_;
    std::map<CallSite, std::string> places_;
};

}  // namespace

std::string wait_table(const Nodes& nodes, int pes, std::span<const WaitRecord> waits,
                       const std::vector<int>& silent) {
    struct Group {
        std::set<int> pes;
        std::int64_t milliseconds = -1;
    };
    using Description = std::array<std::string, 3>;
    std::map<Description, Group> groups;
    std::vector<bool> is_listed(static_cast<std::size_t>(pes));
    WaitReader reader(nodes, pes, waits);
    for (const WaitRecord& wait : waits) {
        Group& group =
            groups[{words_in(wait.routine), reader.place_of(wait.site), reader.awaited_by(wait)}];
        group.pes.insert(wait.pe);
        group.milliseconds = std::max(group.milliseconds, wait.milliseconds);
        is_listed[static_cast<std::size_t>(wait.pe)] = true;
    }
    for (int pe = 0; pe < pes; ++pe) {
        if (is_listed[static_cast<std::size_t>(pe)]) continue;
        const bool is_silent = std::ranges::binary_search(silent, pe);
        groups[{is_silent ? "(no answer from its node)" : "(not waiting in the library)"}]
            .pes.insert(pe);
    }

    // PEs that do not wait are the likeliest cause, so they are never left out.
    std::vector<std::pair<Description, Group>> lines(groups.begin(), groups.end());
    std::ranges::sort(lines, {}, [](const auto& line) {
        return std::pair(!line.first[2].empty(), *line.second.pes.begin());
    });
    const std::size_t left_out = lines.size() - std::min(lines.size(), most_lines);
    lines.resize(lines.size() - left_out);
    std::ranges::stable_sort(lines, {}, [](const auto& line) { return *line.second.pes.begin(); });

    Columns table({"PEs", ">Waited", "In", "Called at", "Waiting for"});
    for (const auto& [description, group] : lines) {
        const std::int64_t tenths = group.milliseconds / 100;
        table.add({text(Ranges{std::vector(group.pes.begin(), group.pes.end())}),
                   group.milliseconds < 0 ? "" : text(tenths / 10, ".", tenths % 10, " s"),
                   description[0], description[1], description[2]});
    }
    return text(table.lines(), left_out != 0 ? text("\n  and ", left_out, " more lines") : "");
}

}  // namespace isomem
