// Where the running executable keeps its static data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace isomem {

/// Whole pages of the executable's image.
struct Segment {
    enum class Kind {
        variables,
        relocated,  ///< constants that hold addresses, and so differ between processes
        constants,
    };
    Kind kind;
    std::byte* start;
    std::size_t size;
    std::size_t initialised_size;  ///< the rest began as zeros
    int protection;
};

struct Executable {
    std::vector<Segment> segments;  ///< in the order of their kinds
    std::uint64_t identity = 0;     ///< equal in processes that run the same build

    static Executable inspect();
};

}  // namespace isomem
