// Why a job ended, as the user learns it.
#pragma once

#include <string>

#include "base/text.hpp"

namespace isomem::launch {

struct Ending {
    int status = 0;         ///< oshrun's own exit status
    std::string line = {};  ///< for standard error, without its newline; may be empty
};

/// An ending that oshrun explains in its own name.
template <typename... Parts>
Ending ending_with(int status, const Parts&... parts) {
    return {status, text("oshrun: ", parts...)};
}

/// What a shell reports for a command that this signal killed.
constexpr int status_for_signal(int signal) { return 128 + signal; }

}  // namespace isomem::launch
