// Finds, for ISOMEM_CHECK, a source that changes before its non-blocking put is complete.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>

namespace isomem {

/// One context's. Any thread may call any member.
class PendingSources {
public:
    /// `pe` is the target, in the world.
    void add(const char* routine, std::span<const std::byte> source, int pe, bool has_signal);
    void note_fence();

    /// The target can tell that an announced put has come: by its signal, or by what followed a
    /// fence.
    using Choice = std::function<bool(int pe, bool is_announced)>;

    /// Looks at those that are chosen, and forgets them. Gives a sentence about the first
    /// that has changed.
    std::optional<std::string> settle(const Choice& is_chosen);

private:
    struct Entry {
        const char* routine;
        std::span<const std::byte> source;
        int pe;
        std::size_t hash;
        bool is_announced;
    };

    void inspect(const Entry& entry);

    std::mutex mutex_;
    std::deque<Entry> entries_;
    std::optional<std::string> finding_;
};

}  // namespace isomem
