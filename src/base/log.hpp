// Lines for the user, on standard error.
#pragma once

#include <string_view>

namespace isomem {

/// Prints "isomem: " and the sentence with one write, so that the lines of PEs do not mix.
void print_line(std::string_view sentence);

}  // namespace isomem
