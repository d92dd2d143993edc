// The checks of a put, a get and an atomic, which give the place on a PE of the world.
#pragma once

#include "core/runtime.hpp"

namespace isomem {

[[nodiscard]] Remote resolve_dest(const Runtime& runtime, const void* dest, const void* source,
                                  const Blocks& blocks, int pe);
[[nodiscard]] Remote resolve_source(const Runtime& runtime, const void* dest, const void* source,
                                    const Blocks& blocks, int pe);
[[nodiscard]] Remote resolve_word(const Runtime& runtime, const void* word,
                                  const AtomicRequest& request, int pe);

/// Where a buffer of this PE is in symmetric memory.
[[nodiscard]] inline Place resolve_own(const Runtime& runtime, const void* buffer,
                                       std::size_t bytes) {
    return resolve_dest(runtime, buffer, buffer, {bytes}, runtime.rank).place;
}

}  // namespace isomem
