// Checks of the pointers that a program passes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.hpp"

namespace isomem {

inline void require_pointer(const void* pointer, const char* name) {
    if (pointer == nullptr) [[unlikely]] {
        fail(Fault::misuse, name, " is NULL; if it came from an allocation, that failed");
    }
}

/// A buffer of no bytes may be NULL.
inline void require_buffer(const void* buffer, std::size_t bytes, const char* name) {
    if (bytes != 0) require_pointer(buffer, name);
}

inline bool is_aligned(const void* word, std::size_t width) {
    return (reinterpret_cast<std::uintptr_t>(word) & (width - 1)) == 0;
}

inline void require_aligned(const void* word, std::size_t width) {
    if (!is_aligned(word, width)) [[unlikely]] {
        fail(Fault::misuse, "address ", word, " is misaligned; an atomic word of ", width,
             " bytes must lie at a multiple of ", width);
    }
}

}  // namespace isomem
