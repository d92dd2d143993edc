// Explains the settings to people.
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace isomem {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at <= to.size(); ++at) {
            const bool same = std::toupper(static_cast<unsigned char>(letter)) == to[at - 1];
            const std::size_t replaced = diagonal + (same ? 0 : 1);
            diagonal = row[at];
            row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
        }
    }
    return row.back();
}

/// About one for every six characters after SHMEM_.
std::size_t most_typos_in(std::string_view name) { return (name.size() - 4) / 6; }

std::string indented_paragraph(std::string_view prose) {
    constexpr std::size_t width = 74;
    std::string lines;
    while (!prose.empty()) {
        const std::size_t end = prose.size() <= width ? prose.size() : prose.rfind(' ', width);
        lines += text("    ", prose.substr(0, end), "\n");
        prose.remove_prefix(std::min(end, prose.size() - 1) + 1);
    }
    return lines;
}

}  // namespace

std::vector<std::string> misspelt_settings() {
    std::vector<std::string> warnings;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view assignment = *entry;
        const std::string_view name = assignment.substr(0, assignment.find('='));
        const bool is_ours = same_word(name.substr(0, 7), "ISOMEM_");
        if (!is_ours && !same_word(name.substr(0, 6), "SHMEM_")) continue;
        const auto distance = [&](const Setting* to) { return edit_distance(name, to->names[0]); };
        const Setting* nearest = std::ranges::min(setting::all, {}, distance);
        if (name == nearest->names[0]) continue;
        // Other libraries have settings of their own that begin with SHMEM_.
        if (!is_ours && distance(nearest) > most_typos_in(name)) continue;
        warnings.push_back(text("warning: ", Quoted{name}, " is not a setting and is ignored; ",
                                distance(nearest) <= 3
                                    ? text("did you mean ", nearest->names[0], "?")
                                    : text("oshinfo lists the settings")));
    }
    return warnings;
}

std::string describe_settings() {
    std::string lines;
    for (const Setting* each : setting::all) {
        const auto found = each->find();
        lines += text("  ", each->names[0]);
        if (found) lines += each->is_secret ? " is set" : text(" = ", Quoted{found->value});
        if (found && found->name != each->names[0]) lines += text(", from ", found->name);
        lines += "\n" + indented_paragraph(text(each->help, " Values: ", each->values,
                                                ". Default: ", each->fallback, "."));
    }
    return lines;
}

}  // namespace isomem
