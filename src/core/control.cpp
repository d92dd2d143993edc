#include "core/control.hpp"

namespace isomem {

void Presence::mark_broken(std::string_view why) noexcept {
    Condition sound = Condition::sound;
    if (!condition.compare_exchange_strong(sound, Condition::breaking)) return;
    why.copy(cause.data(), cause.size() - 1);
    condition.store(Condition::broken, std::memory_order_release);
    sentinel.ring_surely();
}

void Presence::mark_stopping(int status) noexcept {
    std::uint64_t running = 0;
    stop.compare_exchange_strong(running,
                                 std::uint64_t{1} << 32 | static_cast<std::uint32_t>(status));
    sentinel.ring_surely();
}

void Presence::mark_aborted() noexcept {
    is_aborted = true;
    sentinel.ring_surely();
}

std::optional<int> Presence::stop_status() const noexcept {
    const std::uint64_t word = stop.load();
    return word != 0 ? std::optional(static_cast<int>(word)) : std::nullopt;
}

}  // namespace isomem
