// Reads the variables that launchers set.
#pragma once

#include <cstdlib>
#include <string_view>

#include "base/text.hpp"

namespace isomem::launch {

/// Empty if it is unset.
inline std::string_view variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// -1 if it is unset or no int.
inline int number_in(const char* name) {
    return parse_number(trimmed(variable(name))).value_or(-1);
}

}  // namespace isomem::launch
