// A queue of messages from one PE to another, in memory that both map.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/arithmetic.hpp"
#include "base/cpu.hpp"
#include "kernels/copy.hpp"

namespace isomem {

/// One writer and one reader; all zeros is an empty ring. The bytes from `read_` to `written_`
/// belong to the reader, and the rest to the writer: each hands bytes over by a release store of
/// its own counter. A record never wraps; padding fills the end of the buffer instead.
class Ring {
public:
    bool try_push(std::uint32_t tag, std::span<const std::byte> head,
                  std::span<const std::byte> body) noexcept {
        const Record record{tag, static_cast<std::uint32_t>(head.size() + body.size())};
        std::uint64_t at = written_.load(std::memory_order_relaxed);
        const std::size_t to_the_end = capacity - at % capacity;
        const std::size_t skipped = record.span() > to_the_end ? to_the_end : 0;
        const std::uint64_t end = at + skipped + record.span();
        if (end - last_seen_read_ > capacity) {
            last_seen_read_ = read_.load(std::memory_order_acquire);
            if (end - last_seen_read_ > capacity) return false;
        }
        if (skipped != 0) {
            const Record filler{padding, static_cast<std::uint32_t>(skipped - sizeof(Record))};
            std::memcpy(&bytes_[at % capacity], &filler, sizeof filler);
            at += skipped;
        }
        std::byte* const start = &bytes_[at % capacity];
        std::memcpy(start, &record, sizeof record);
        copy_bytes(start + sizeof record, head.data(), head.size());
        copy_bytes(start + sizeof record + head.size(), body.data(), body.size());
        written_.store(end, std::memory_order_release);
        return true;
    }

    /// Calls `take(tag, message)` for each message. Returns whether there was one.
    template <typename Take>
    bool drain(Take take) {
        const std::uint64_t end = written_.load(std::memory_order_acquire);
        const std::uint64_t start = read_.load(std::memory_order_relaxed);
        for (std::uint64_t at = start; at != end;) {
            const std::byte* const bytes = &bytes_[at % capacity];
            Record record{};
            std::memcpy(&record, bytes, sizeof record);
            if (record.tag != padding)
                take(record.tag, std::span(bytes + sizeof record, record.size));
            at += record.span();
            read_.store(at, std::memory_order_release);
        }
        return start != end;
    }

private:
    static constexpr std::size_t capacity = 32 * kib;
    static constexpr std::uint32_t padding = ~0U;

    struct Record {
        std::uint32_t tag;
        std::uint32_t size;
        [[nodiscard]] std::size_t span() const {
            return round_up(sizeof(Record) + size, cache_line);
        }
    };

    alignas(no_false_sharing) std::atomic<std::uint64_t> written_;
    std::uint64_t last_seen_read_;  // the writer's, to spare it the reader's line
    alignas(no_false_sharing) std::atomic<std::uint64_t> read_;
    alignas(no_false_sharing) std::array<std::byte, capacity> bytes_;
};

}  // namespace isomem
