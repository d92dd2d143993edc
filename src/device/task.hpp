// Work for the CPU, as a stream keeps it.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace isomem {

/// It does not throw, and ends soon once the world is broken.
///
/// Unlike std::function it holds a put's arguments in place. Memory that one thread allocates and
/// another reads would cost the caller several cache misses for each task.
class Task {
public:
    template <typename Body>
    requires(!std::is_same_v<Body, Task>) Task(Body body) {
        // NOLINTNEXTLINE(misc-redundant-expression): it is so only for some types
        if constexpr (sizeof(Body) <= sizeof room_ && alignof(Body) <= alignof(void*) &&
                      std::is_trivially_copy_constructible_v<Body> &&
                      std::is_trivially_destructible_v<Body>) {
            new (room_.data()) Body(body);
            run_ = [](const void* room) { (*std::launder(static_cast<const Body*>(room)))(); };
        } else {
            new (room_.data()) Body*(new Body(std::move(body)));
            run_ = [](const void* room) { (**static_cast<Body* const*>(room))(); };
            drop_ = [](const void* room) { delete *static_cast<Body* const*>(room); };
        }
    }

    Task(Task&& other) noexcept
        : room_(other.room_), run_(other.run_), drop_(std::exchange(other.drop_, nullptr)) {}
    Task& operator=(Task&&) = delete;
    ~Task() {
        if (drop_ != nullptr) drop_(room_.data());
    }

    void operator()() const { run_(room_.data()); }

private:
    alignas(void*) std::array<std::byte, 128> room_{};
    void (*run_)(const void* room);
    void (*drop_)(const void* room) = nullptr;
};

}  // namespace isomem
