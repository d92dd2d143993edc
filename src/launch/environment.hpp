// Reads the variables that launchers set.
#pragma once

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace isomem::launch {

/// Empty if it is unset.
inline std::string_view variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// -1 if it is unset or no int.
inline int number_in(const char* name) {
    const std::string_view written = variable(name);
    int number = -1;
    std::from_chars(written.data(), written.data() + written.size(), number);
    return number;
}

}  // namespace isomem::launch
