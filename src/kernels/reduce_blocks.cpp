// Applies a Reducer to many arrays at once, a block at a time.
#include <algorithm>
#include <array>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/cpu.hpp"
#include "kernels/reduce.hpp"

namespace isomem {
namespace {

/// Small enough that the streams of all sources and dests stay in flight together.
struct alignas(cache_line) Block {
    static constexpr std::size_t size = 1 * kib;
    std::byte bytes[size];  // NOLINT(modernize-avoid-c-arrays): never initialised
};

/// memcpy would use `rep movsb` for a block, which is slow to start when the lines are not cached.
void copy_lines(std::byte* dest, const std::byte* source, std::size_t bytes) {
    std::size_t done = 0;
    for (; done + cache_line <= bytes; done += cache_line) {
        std::memcpy(dest + done, source + done, cache_line);
        asm volatile("");  // keeps the compiler from making the loop one memcpy again
    }
    std::memcpy(dest + done, source + done, bytes - done);
}

}  // namespace

void Reducer::reduce(std::span<std::byte* const> dests, std::span<const std::byte* const> sources,
                     std::size_t count) const {
    Block total;
    Block widened;
    const std::size_t per_block = Block::size / accumulator_size;
    for (std::size_t first = 0; first < count; first += per_block) {
        const std::size_t length = std::min(per_block, count - first);
        const std::size_t offset = first * element_size;
        const auto operand = [&](std::size_t source, Block& room) -> const std::byte* {
            if (widen == nullptr) return sources[source] + offset;
            widen(room.bytes, sources[source] + offset, length);
            return room.bytes;
        };

        // The last pass writes the first dest, by when every source has been read.
        std::byte* const result = dests.front() + offset;
        const std::byte* so_far = operand(0, total);
        for (std::size_t source = 1; source < sources.size(); ++source) {
            const bool last_pass = source + 1 == sources.size() && narrow == nullptr;
            std::byte* const out = last_pass ? result : total.bytes;
            combine(out, so_far, operand(source, widened), length);
            so_far = out;
        }
        if (narrow != nullptr) {
            narrow(result, so_far, length, static_cast<int>(sources.size()));
        } else if (so_far != result) {
            std::memcpy(result, so_far, length * element_size);
        }
        for (std::byte* const dest : dests.subspan(1)) {
            copy_lines(dest + offset, result, length * element_size);
        }
    }
}

void Reducer::scan(std::span<std::byte* const> dests, std::span<const std::byte* const> sources,
                   std::size_t count, bool exclusive) const {
    std::array<Block, 2> totals;
    const std::size_t per_block = Block::size / element_size;
    for (std::size_t first = 0; first < count; first += per_block) {
        const std::size_t length = std::min(per_block, count - first);
        const std::size_t offset = first * element_size;
        const std::size_t bytes = length * element_size;
        std::memset(totals[1].bytes, 0, bytes);
        for (std::size_t member = 0; member < sources.size(); ++member) {
            std::byte* const through = totals[member % 2].bytes;
            const std::byte* const before = totals[1 - member % 2].bytes;
            if (member == 0) {
                std::memcpy(through, sources[0] + offset, bytes);
            } else {
                combine(through, before, sources[member] + offset, length);
            }
            std::memcpy(dests[member] + offset, exclusive ? before : through, bytes);
        }
    }
}

}  // namespace isomem
