// Random bytes from the kernel, so that two jobs never draw the same.
#pragma once

#include <sys/random.h>

#include <cerrno>

#include "base/error.hpp"

namespace isomem {

template <typename Value>
Value random_value() {
    Value value{};
    while (getrandom(&value, sizeof value, 0) != sizeof value) {
        if (errno != EINTR) fail_with_errno("cannot get random bytes");
    }
    return value;
}

inline std::uint64_t random_word() { return random_value<std::uint64_t>(); }

}  // namespace isomem
