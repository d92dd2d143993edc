// How the library runs the code of isomem/channel.hpp: it throws, and waits as everywhere else.
#pragma once

#include <isomem/channel/guard.hpp>
#include <optional>

#include "core/runtime.hpp"
#include "stream/mistakes.hpp"

namespace isomem::channel {

/// None is no limit.
using Timeout = std::optional<Clock::duration>;

/// The counterpart of device::detail::InKernel.
class InLibrary {
public:
    InLibrary(Runtime& runtime, Device& side, Timeout timeout = {}, const Awaited& awaited = {})
        : runtime_(runtime), side_(side), awaited_(awaited) {
        if (timeout) end_ = Clock::now() + *timeout;
    }

    [[noreturn]] bool refuse(const device::detail::Mistake& mistake) const {
        fail(Fault::misuse, stream::describe(mistake, runtime_));
    }

    /// False if the time has run out.
    template <typename Ready>
    bool until(Ready ready) const {
        if (ready()) return true;
        bool is_ready = false;
        runtime_.waiter.until(
            [&] {
                const bool is_late = end_ && Clock::now() >= *end_;
                // What has come in time must be seen, even with no time to wait.
                if (is_late) runtime_.health.poll(Pace::eager);
                is_ready = ready();
                return is_ready || is_late;
            },
            awaited_);
        return is_ready;
    }

    /// A GPU's copy is not shared, since one thread starts it as quickly as several.
    void copy(void* dest, const void* source, std::size_t size, std::size_t rank,
              std::size_t threads) const {
        if (threads != 1 && !side_.is_gpu()) {
            device::detail::copy(dest, source, size, rank, threads);
        } else if (rank == 0) {
            side_.copy(dest, source, {size});
        }
    }

private:
    Runtime& runtime_;
    Device& side_;
    Awaited awaited_;
    std::optional<Clock::time_point> end_;
};

}  // namespace isomem::channel
