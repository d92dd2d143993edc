#include "base/identity.hpp"

#include <unistd.h>

#include <atomic>

#include "base/random.hpp"

namespace isomem {

std::uint64_t process_identity() {
    static constinit std::atomic<std::uint64_t> word{0};  // a forked child differs by its pid
    if (std::uint64_t none = 0; word == none) word.compare_exchange_strong(none, random_word() | 1);
    return word + static_cast<std::uint64_t>(getpid());
}

}  // namespace isomem
