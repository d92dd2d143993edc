#include "base/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "base/clock.hpp"

namespace isomem {

void Doorbell::sleep(std::uint32_t armed_word, std::chrono::nanoseconds most) noexcept {
    const timespec timeout = to_timespec(most);
    syscall(SYS_futex, &word_, FUTEX_WAIT, armed_word, &timeout, nullptr, 0);
}

void Doorbell::wake_all() noexcept {
    std::uint32_t word = word_.load();
    if ((word & armed) != 0 && word_.compare_exchange_strong(word, word + 1)) {
        syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    }
}

}  // namespace isomem
