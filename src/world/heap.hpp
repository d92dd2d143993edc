// The symmetric heap's collective routines.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "core/team.hpp"
#include "memory/allocator.hpp"
#include "memory/arena.hpp"
#include "world/plan.hpp"

namespace isomem {

/// Every PE runs the same allocator on the same requests, so only the requests are compared.
class Heap {
public:
    struct Outcome {
        void* block = nullptr;
        std::string refusal = {};
        bool is_first_to_refuse = false;  ///< true on one PE, so that the job prints one line
    };

    struct Usage {
        void* base;
        std::size_t limit;
        std::size_t used;
    };

    enum class Standing { starts_block, inside_block, unused, outside };

    /// Collective.
    Heap(Arena& arena, Team& world, const Plan& plan, std::optional<std::size_t> cap);

    /// `alignment` is a power of two, or 0 for what suits the size.
    Outcome allocate(std::size_t size, std::size_t alignment, bool zeroed);
    Outcome reallocate(void* block, std::size_t size);
    void release(void* block);

    [[nodiscard]] Standing standing_of(const void* address) const;

    /// Any thread may ask at any time.
    [[nodiscard]] Usage usage() const;

private:
    struct Block {
        std::size_t offset;
        std::size_t size;
    };

    [[nodiscard]] std::size_t offset_of(const void* address) const;
    [[nodiscard]] Block find(const void* block) const;
    [[nodiscard]] std::size_t in_use() const { return allocator_.in_use() - retired_bytes_; }
    [[nodiscard]] std::uint8_t is_held(Block block) const;

    /// Collective. Lets the allocator have the retired blocks that no PE holds any more.
    void reclaim();

    void check_limits(std::size_t size, std::size_t replaced) const;
    std::size_t reserve(std::size_t size, std::size_t alignment);
    void extend_to(std::size_t end);

    /// Runs `attempt`, and takes a step. Gives nothing if it succeeded on every PE.
    template <typename Attempt>
    std::optional<Outcome> refusal_of(Call call, Attempt attempt);

    Arena& arena_;
    Team& world_;
    std::size_t capacity_;
    Allocator allocator_;
    std::optional<std::size_t> cap_;
    MemoryLimit memory_;
    std::size_t base_alignment_;
    std::atomic<std::size_t> used_{0};
    std::size_t reachable_ = 0;
    std::size_t end_ = 0;  // of the highest block there has been

    // Blocks that were freed while some PE held them, by offset. Only their addresses are in use.
    std::map<std::size_t, std::size_t> retired_;
    std::size_t retired_bytes_ = 0;
    std::size_t still_held_ = 0;  // of those, at the last reclaim()
};

}  // namespace isomem
