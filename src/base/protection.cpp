#include "base/protection.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace isomem {

// A line begins as "7f00-7f10 rw-p", and the lines are in the order of their addresses.
Protection protection_of(std::span<const std::byte> range) {
    const std::optional<std::string> maps = read_file("/proc/self/maps");
    if (!maps) return Protection::write;
    auto next = reinterpret_cast<std::uintptr_t>(range.data());
    std::uintptr_t end = 0;
    if (__builtin_add_overflow(next, range.size(), &end)) return Protection::none;
    Protection least = Protection::write;
    for (const std::string_view line : split(*maps, '\n')) {
        const std::size_t dash = line.find('-');
        const std::size_t space = line.find(' ');
        if (next >= end || space == std::string_view::npos || dash > space) break;
        std::uintptr_t from = 0;
        std::uintptr_t to = 0;
        std::from_chars(line.data(), line.data() + dash, from, 16);
        std::from_chars(line.data() + dash + 1, line.data() + space, to, 16);
        if (to <= next) continue;
        const std::string_view rights = line.substr(space + 1);
        if (from > next || !rights.starts_with('r')) break;
        if (!rights.starts_with("rw")) least = Protection::read;
        next = to;
    }
    return next >= end ? least : Protection::none;
}

}  // namespace isomem
