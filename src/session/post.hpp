// A worker's place among the others: its world, its teams, and memory for its tensors.
#pragma once

#include <memory>
#include <optional>

#include "channel/mappable.hpp"
#include "session/value.hpp"
#include "world/process.hpp"

namespace isomem::session {

class Post {
public:
    /// Collective. The new world becomes the calling thread's.
    Post(const StartRequest& request, int groups, Observer& observer);
    Post(const Post&) = delete;
    Post& operator=(const Post&) = delete;
    /// Breaks the world, unless end() has come.
    ~Post();

    [[nodiscard]] World& world() const { return *world_; }
    [[nodiscard]] Health& health() const { return world_->runtime().health; }
    [[nodiscard]] int worker() const { return world_->runtime().rank; }
    [[nodiscard]] int workers() const { return world_->runtime().size; }
    [[nodiscard]] int group_size() const { return group_size_; }

    [[nodiscard]] TeamPlace& group() const { return *group_; }
    /// All workers, for messages that never meet those of the program.
    [[nodiscard]] Team& couriers() const { return **couriers_; }

    /// A function may have chosen another world.
    void become_current() const;

    /// On the device if the form says so.
    [[nodiscard]] Value make_tensor(Form form) const;
    /// Either may be on the device.
    void copy(void* dest, const void* source, std::size_t size) const;

    /// Collective. Gives the reason if it fails.
    std::optional<std::string> end() noexcept;

private:
    WorldId id_;
    World* world_;
    int group_size_;
    TeamPlace* group_ = nullptr;
    TeamPlace* couriers_ = nullptr;
    // The program may keep a tensor for longer than the world lasts.
    std::shared_ptr<channel::MappableMemory> device_memory_ =
        std::make_shared<channel::MappableMemory>();
};

}  // namespace isomem::session
