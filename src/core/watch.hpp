// Conditions on local words, as the wait and test routines state them.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "base/arguments.hpp"
#include "kernels/compare.hpp"

namespace isomem {

template <typename Word>
[[gnu::always_inline]] inline Word load_word(const Word* word) {
    Word value;
    __atomic_load(word, &value, __ATOMIC_ACQUIRE);
    return value;
}

/// Where each search for any word of a set goes on, so that repeated searches take turns.
/// Threads may overwrite each other's entries; a search that finds none starts at random.
class Turns {
public:
    [[nodiscard]] std::size_t start(std::uint64_t key, std::size_t count) {
        const Entry& entry = entry_for(key);
        if (entry.key.load(relaxed) == key) return entry.next.load(relaxed) % count;
        const std::uint64_t draw = draws_.load(relaxed) * 6364136223846793005 + 1442695040888963407;
        draws_.store(draw, relaxed);
        return (draw >> 24) % count;
    }

    void found(std::uint64_t key, std::size_t index) {
        entry_for(key).key.store(key, relaxed);
        entry_for(key).next.store(index + 1, relaxed);
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;
    struct Entry {
        std::atomic<std::uint64_t> key{0};
        std::atomic<std::size_t> next{0};
    };
    Entry& entry_for(std::uint64_t key) { return entries_[key * 0x9e3779b97f4a7c15 >> 58]; }

    std::array<Entry, 64> entries_;
    std::atomic<std::uint64_t> draws_{0};
};

template <typename Word>
struct Watch {
    static constexpr std::size_t none = SIZE_MAX;

    const Word* words;
    std::size_t count;
    const int* omitted;  ///< null, or nonzero for each word that is not in the set
    Comparison comparison;
    const Word* values;
    std::size_t value_stride;  ///< 0 if all words share one value

    [[gnu::always_inline]] void check() const {
        require_comparison(comparison);
        require_buffer(words, count, "the address to watch");
        require_buffer(values, count, "cmp_values");
        require_aligned(words, sizeof(Word));
    }

    [[nodiscard]] bool includes(std::size_t at) const { return !omitted || omitted[at] == 0; }
    [[nodiscard]] bool is_met(std::size_t at) const {
        return holds(load_word(&words[at]), comparison, values[at * value_stride]);
    }

    [[nodiscard]] bool is_empty() const {
        std::size_t at = 0;
        while (at < count && !includes(at)) ++at;
        return at == count;
    }

    /// The first word from `at` on that is in the set and fails the condition, or `count`.
    [[nodiscard]] std::size_t first_unmet(std::size_t at) const {
        while (at < count && (!includes(at) || is_met(at))) ++at;
        return at;
    }

    [[nodiscard]] std::size_t find_any(Turns& turns) const {
        if (count == 0) return none;
        const std::uint64_t key = reinterpret_cast<std::uintptr_t>(words) * 31 +
                                  reinterpret_cast<std::uintptr_t>(omitted) * 17 + count * 8191 +
                                  std::hash<Word>()(values[0]) * 7 +
                                  static_cast<unsigned>(comparison);
        std::size_t at = turns.start(key, count);
        for (std::size_t left = count; left != 0; --left, at = at + 1 == count ? 0 : at + 1) {
            if (includes(at) && is_met(at)) {
                turns.found(key, at);
                return at;
            }
        }
        return none;
    }

    std::size_t find_some(std::size_t* indices) const {
        std::size_t found = 0;
        for (std::size_t at = 0; at < count; ++at) {
            if (includes(at) && is_met(at)) indices[found++] = at;
        }
        return found;
    }
};

}  // namespace isomem
