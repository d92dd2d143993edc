// Words for what a wait awaits, which are the same on PEs that wait alike.
#pragma once

#include <string>

#include "core/runtime.hpp"
#include "kernels/compare.hpp"

namespace isomem {

/// Such as "flags+8" for static data, "heap+0x40", or else the address.
std::string name_of_address(const Runtime& runtime, const void* address);

const char* sign_of(Comparison comparison);

template <typename Word>
std::string describe_condition(const Runtime& runtime, const void* address, Comparison comparison,
                               Word wanted, Word seen) {
    return text(name_of_address(runtime, address), " ", sign_of(comparison), " ",
                std::to_string(wanted), ", and it is ", std::to_string(seen));
}

}  // namespace isomem
