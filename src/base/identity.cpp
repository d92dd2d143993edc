#include "base/identity.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace isomem {

std::uint64_t process_identity() {
    std::array<std::uint64_t, 2> random{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::memcpy(random.data(), reinterpret_cast<void*>(getauxval(AT_RANDOM)), sizeof random);
    return random[0] * 0x9e3779b97f4a7c15 + random[1] + static_cast<std::uint64_t>(getpid());
}

}  // namespace isomem
