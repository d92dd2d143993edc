#include "base/columns.hpp"

#include <algorithm>

namespace isomem {

Columns::Columns(std::vector<std::string> headings) {
    for (std::string& heading : headings) {
        is_to_the_right_.push_back(heading.starts_with('>'));
        heading.erase(0, is_to_the_right_.back() ? 1 : 0);
    }
    add(std::move(headings));
}

void Columns::add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

std::string Columns::lines() const {
    std::vector<std::size_t> widths(is_to_the_right_.size());
    for (const auto& row : rows_) {
        for (std::size_t at = 0; at < row.size(); ++at)
            widths[at] = std::max(widths[at], row[at].size());
    }
    std::string all;
    for (const auto& row : rows_) {
        if (!all.empty()) all += '\n';
        for (std::size_t at = 0; at < row.size(); ++at) {
            const std::string padding(widths[at] - row[at].size(), ' ');
            all += "  " + (is_to_the_right_[at] ? padding + row[at] : row[at] + padding);
        }
        all.erase(all.find_last_not_of(' ') + 1);
    }
    return all;
}

}  // namespace isomem
