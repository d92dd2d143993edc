// A symmetric heap's collective routines.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/team.hpp"
#include "memory/allocator.hpp"
#include "world/heap_memory.hpp"
#include "world/heap_watch.hpp"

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

    Heap(std::unique_ptr<HeapMemory> memory, Team& world);

    /// `alignment` is a power of two, or 0 for what suits the size.
    Outcome allocate(std::size_t size, std::size_t alignment, bool zeroed);
    Outcome reallocate(void* block, std::size_t size);
    void release(void* block);

    /// A zeroed block that is never freed, and counts against no cap. Fails if there is no room.
    std::byte* allocate_for_library(std::size_t size, std::size_t alignment);

    /// Whether the address is one that the heap may grow to.
    [[nodiscard]] bool spans(const void* address) const {
        return offset_of(address) < shape_.capacity;
    }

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
    [[nodiscard]] std::size_t in_use() const {
        return allocator_.in_use() - retired_bytes_ - library_bytes_;
    }
    [[nodiscard]] std::uint8_t is_held(Block block) const;

    Outcome resize(Block old, std::size_t size, const Call& call);
    void give_up(Block block, bool is_held_anywhere);

    /// Collective. Lets the allocator have the retired blocks that no PE holds any more, and says
    /// whether there were some.
    bool reclaim();

    void check_limits(std::size_t size, std::size_t replaced) const;
    std::size_t reserve(std::size_t size, std::size_t alignment);
    void extend_to(std::size_t end, const Call& call);
    [[nodiscard]] Call call_for(Collective collective, std::size_t count, std::size_t detail) const;
    Outcome place(std::size_t size, std::size_t alignment, bool zeroed, bool is_limited);

    /// Runs `attempt`, and takes a step. Gives nothing if it succeeded on every PE.
    template <typename Attempt>
    std::optional<Outcome> refusal_of(Call call, Attempt attempt);

    std::unique_ptr<HeapMemory> memory_;
    const HeapMemory::Shape& shape_;
    Team& world_;
    bool has_gaps_;  // then freed blocks are not used again soon either
    Allocator allocator_;
    HeapWatch watch_;
    std::atomic<std::size_t> used_{0};
    std::set<std::size_t> library_blocks_;  // by offset
    std::size_t library_bytes_ = 0;
    std::size_t end_ = 0;  // of the highest block there has been

    // Blocks that were freed while some PE held them or there are gaps, by offset. Only their
    // addresses are in use.
    std::map<std::size_t, std::size_t> retired_;
    std::size_t retired_bytes_ = 0;
    std::size_t still_held_ = 0;  // of those, at the last reclaim()
};

}  // namespace isomem
