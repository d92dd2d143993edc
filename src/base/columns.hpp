// A table for people.
#pragma once

#include <string>
#include <vector>

namespace isomem {

class Columns {
public:
    /// A heading that begins with ">" is that of a column which is aligned to the right.
    explicit Columns(std::vector<std::string> headings);

    void add(std::vector<std::string> cells);

    /// They are indented, and the last has no end.
    [[nodiscard]] std::string lines() const;

private:
    std::vector<bool> is_to_the_right_;
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace isomem
