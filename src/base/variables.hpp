// The executable's global and static variables, from its table of symbols.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace isomem {

struct Variable {
    std::uintptr_t start;
    std::size_t size;
    const char* symbol;

    /// As the program spells it.
    [[nodiscard]] std::string name() const;
};

/// The one that holds the address. Nothing if none does, or if the executable is stripped. The
/// first call reads the table.
std::optional<Variable> variable_at(const void* address);

}  // namespace isomem
