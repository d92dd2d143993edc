#include "world/host_memory.hpp"

#include <algorithm>

#include "collective/collectives.hpp"

namespace isomem {
namespace {

class HostMemory final : public HeapMemory {
public:
    HostMemory(const Shape& shape, Arena& arena, Routes& routes)
        : HeapMemory(shape), arena_(arena), routes_(routes) {
        arena_.include_in_dumps();
        if (routes_.pins_pages()) arena_.keep_pages();
    }

    void extend_to(std::size_t end, const Call& /*call*/) override {
        if (end > reachable_) {
            // Growth costs a system call for each peer, so it goes in ever larger chunks.
            const std::size_t opened =
                std::min(round_up(end + end / 8, 2 * mib), arena_.capacity());
            if (opened > arena_.opened()) arena_.open(opened);
            routes_.open_heap(opened);
            reachable_ = opened;
        }
        routes_.set_heap_end(end);
    }

    void clear(std::size_t offset, std::size_t bytes) override { arena_.clear(offset, bytes); }

    void copy(std::size_t to, std::size_t from, std::size_t bytes) override {
        arena_.copy(to, from, bytes);
    }

    void discard(std::size_t offset, std::size_t bytes) override { arena_.discard(offset, bytes); }

private:
    Arena& arena_;
    Routes& routes_;
    std::size_t reachable_ = 0;
};

}  // namespace

std::unique_ptr<HeapMemory> make_host_memory(Arena& arena, Team& world, const Plan& plan,
                                             std::optional<std::size_t> cap) {
    const auto capacity = static_cast<std::size_t>(
        collective::least(world, static_cast<std::int64_t>(arena.capacity())));
    return std::make_unique<HostMemory>(
        HeapMemory::Shape{arena.base(), capacity, plan.heap_alignment, cap, plan.memory, false},
        arena, world.runtime().routes);
}

}  // namespace isomem
