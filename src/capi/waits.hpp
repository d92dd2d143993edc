// Waits, tests and locks. The templates are instantiated for each word type and not inlined.
#pragma once

#include "capi/boundary.hpp"
#include "core/await.hpp"
#include "core/device/host_copy.hpp"
#include "core/insight/conditions.hpp"
#include "core/watch.hpp"

namespace isomem::capi {

static_assert(Comparison(SHMEM_CMP_EQ) == Comparison::equal &&
              Comparison(SHMEM_CMP_NE) == Comparison::not_equal &&
              Comparison(SHMEM_CMP_GT) == Comparison::greater &&
              Comparison(SHMEM_CMP_GE) == Comparison::greater_equal &&
              Comparison(SHMEM_CMP_LT) == Comparison::less &&
              Comparison(SHMEM_CMP_LE) == Comparison::less_equal);

void set_lock(Routine routine, long* lock) noexcept;
int test_lock(Routine routine, long* lock) noexcept;
void clear_lock(Routine routine, long* lock) noexcept;

template <typename T>
Watch<T> watch(const T* words, std::size_t count, const int* status, int cmp, const T* values,
               std::size_t value_stride) noexcept {
    return {words, count, status, Comparison(cmp), values, value_stride};
}

/// `body` gets the runtime, and a function that gives the set as it is now.
template <typename T, typename Body>
[[gnu::always_inline]] inline auto watching(Routine routine, const Watch<T>& set,
                                            Body body) noexcept {
    return guarded<Scope::watching>(routine, [&](World& world) {
        set.check();
        if (world.runtime().audit) world.audit_wait(set.words, set.count * sizeof(T), "ivars");
        const HostCopy copy(world.runtime(), set.words, set.count * sizeof(T));
        return body(world.runtime(), [&] {
            Watch<T> seen = set;
            seen.words = reinterpret_cast<const T*>(copy.read());
            return seen;
        });
    });
}

inline void audit_indices(const Runtime& runtime, const std::size_t* indices, std::size_t count) {
    if (runtime.audit) runtime.audit->check(indices, count * sizeof *indices, "indices");
}

/// `now` gives the set as it is. Of several words, the first that is not met stands for all.
template <typename T, typename Now, typename Ready>
[[gnu::always_inline]] inline void await_set(Runtime& runtime, const Watch<T>& set,
                                             const char* which, Now now, Ready ready) {
    const auto subject = [&] {
        const Watch<T> seen = now();
        const std::size_t at = std::min(seen.first_unmet(0), set.count - 1);
        return text(
            set.count > 1 ? text(which, " of ", set.count, " words, such as ") : "",
            describe_condition(runtime, set.words + at, set.comparison,
                               set.values[at * set.value_stride], load_word(seen.words + at)));
    };
    runtime.waiter.until(ready, {.subject = Subject(subject)});
}

template <typename T>
[[gnu::noinline]] void wait_until_all(Routine routine, const Watch<T>& set) noexcept {
    watching(routine, set, [&](Runtime& runtime, auto now) {
        std::size_t at = 0;
        await_set(runtime, set, "all", now,
                  [&] { return (at = now().first_unmet(at)) == set.count; });
    });
}

template <typename T>
[[gnu::noinline, gnu::cold]] T wait_until_anywhere(Routine routine, const T* word, int cmp,
                                                   T value) noexcept {
    const Watch<T> set = watch(word, 1, nullptr, cmp, &value, 0);
    return watching(routine, set, [&](Runtime& runtime, auto /*now*/) {
        return await_word(runtime, word, Comparison(cmp), value);
    });
}

template <typename T>
[[gnu::noinline]] T wait_until(Routine routine, const T* word, int cmp, T value) noexcept {
    World* const world = current_world();
    if (has_opened_gpu() || world == nullptr || world->runtime().audit) [[unlikely]] {
        return wait_until_anywhere(routine, word, cmp, value);
    }
    return guarded<Scope::watching>(routine, world, [&](World& /*world*/) {
        watch(word, 1, nullptr, cmp, &value, 0).check();
        Runtime& runtime = world->runtime();
        T seen{};
        const auto is_met = [&seen, word, cmp, value] {
            seen = load_word(word);
            return holds(seen, Comparison(cmp), value);
        };
        if (runtime.waiter.spin(is_met)) return seen;
        const auto subject = [&runtime, word, cmp, value] {
            return describe_condition(runtime, word, Comparison(cmp), value, load_word(word));
        };
        runtime.waiter.persist(is_met, {.subject = Subject(subject)});
        return seen;
    });
}

template <typename T>
[[gnu::noinline]] std::size_t wait_until_any(Routine routine, const Watch<T>& set) noexcept {
    return watching(routine, set, [&](Runtime& runtime, auto now) {
        std::size_t index = set.none;
        if (set.is_empty()) return index;
        await_set(runtime, set, "any", now,
                  [&] { return (index = now().find_any(runtime.turns)) != set.none; });
        return index;
    });
}

template <typename T>
[[gnu::noinline]] std::size_t wait_until_some(Routine routine, const Watch<T>& set,
                                              std::size_t* indices) noexcept {
    return watching(routine, set, [&](Runtime& runtime, auto now) {
        std::size_t found = 0;
        if (set.is_empty()) return found;
        require_pointer(indices, "indices");
        await_set(runtime, set, "some", now,
                  [&] { return (found = now().find_some(indices)) != 0; });
        audit_indices(runtime, indices, found);
        return found;
    });
}

template <typename T>
[[gnu::noinline]] int test_all(Routine routine, const Watch<T>& set) noexcept {
    return watching(routine, set, [&](Runtime& runtime, auto now) {
        if (now().first_unmet(0) == set.count) return 1;
        runtime.waiter.missed();
        return 0;
    });
}

template <typename T>
[[gnu::noinline]] std::size_t test_any(Routine routine, const Watch<T>& set) noexcept {
    return watching(routine, set, [&](Runtime& runtime, auto now) {
        const std::size_t index = now().find_any(runtime.turns);
        if (index == set.none) runtime.waiter.missed();
        return index;
    });
}

template <typename T>
[[gnu::noinline]] std::size_t test_some(Routine routine, const Watch<T>& set,
                                        std::size_t* indices) noexcept {
    return watching(routine, set, [&](Runtime& runtime, auto now) {
        if (!set.is_empty()) require_pointer(indices, "indices");
        const std::size_t found = now().find_some(indices);
        audit_indices(runtime, indices, found);
        if (found == 0) runtime.waiter.missed();
        return found;
    });
}

}  // namespace isomem::capi
