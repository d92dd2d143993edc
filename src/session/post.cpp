#include "session/post.hpp"

#include "core/device/host_copy.hpp"
#include "world/current.hpp"

namespace isomem::session {

Post::Post(const StartRequest& request, int groups, Observer& observer)
    : id_(Process::get().create(request)),
      world_(&Process::get().worlds().find(id_)),
      group_size_(workers() / groups) {
    world_->is_in_session() = true;
    health().observe(observer);
    world_->runtime().mailbox.observe(observer);
    try {
        become_current();
        Team& all = world_->world_team();
        couriers_ = world_->splits().split_strided(all, {0, 1, workers()}, 0);
        const auto [row, column] = world_->splits().split_2d(all, group_size_, {});
        group_ = row;
        world_->destroy_team(*column);
        if (request.device_index) world_->devices().device();
    } catch (const std::exception& error) {
        health().break_world(text("worker ", worker(), ": ", error.what()));
        end();
        throw;
    }
}

Post::~Post() {
    if (world_ == nullptr) return;
    health().break_world(text("worker ", worker(), " has left its session"));
    end();
}

void Post::become_current() const {
    if (chosen_world != world_) Process::get().worlds().choose(id_);
}

Value Post::make_tensor(Form form) const {
    form.flags &= on_device;
    if (form.flags == 0) return {form, allocate(form.size)};
    auto lease =
        device_memory_->lease(world_->devices().device(), std::max<std::size_t>(form.size, 1),
                              channel::MappableMemory::User::program);
    std::byte* const data = lease->data();
    // The lease must go before the memory that it is from.
    return {form, Storage(std::make_shared<std::pair<decltype(device_memory_), decltype(lease)>>(
                              device_memory_, std::move(lease)),
                          data)};
}

void Post::copy(void* dest, const void* source, std::size_t size) const {
    if (size == 0 || dest == source) return;
    if (is_opaque(world_->runtime(), dest) || is_opaque(world_->runtime(), source))
        return world_->devices().device().copy(dest, source, {size});
    std::memmove(dest, source, size);
}

std::optional<std::string> Post::end() noexcept {
    std::optional<std::string> reason;
    const auto note = [&] {
        try {
            throw;
        } catch (const std::exception& error) {
            if (!reason) reason = error.what();
        }
    };
    World& world = *std::exchange(world_, nullptr);
    world.is_in_session() = false;
    try {
        Process::get().end(world, [&](World& failed) {
            note();
            failed.runtime().health.break_world(reason.value_or(""));
        });
    } catch (...) {
        note();
    }
    return reason;
}

}  // namespace isomem::session
