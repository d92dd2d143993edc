// The shape of a launch, and how one fails.
#pragma once

#include <stdexcept>
#include <string>

#include "../device/groups.hpp"

namespace isomem::ISOMEM_BACK_END {

/// It counts warps, since their width differs between the back ends.
struct Grid {
    unsigned blocks = 1;
    unsigned warps = 1;    ///< in each block
    Size shared_size = 0;  ///< the bytes behind shared_memory()
};

class LaunchError : public std::runtime_error {
public:
    explicit LaunchError(const std::string& sentence) : std::runtime_error("isomem: " + sentence) {}
};

namespace detail {

/// Whether all blocks must run at once, as they must if they wait for each other.
enum class Residence { any, together };

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END
