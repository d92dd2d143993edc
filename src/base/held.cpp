#include "base/held.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"

namespace isomem::held {
namespace {

/// The start and the end.
using Range = std::pair<std::uintptr_t, std::uintptr_t>;

struct Ledger {
    std::mutex mutex;
    std::multiset<Range> ranges;
    std::map<std::uintptr_t, std::uintptr_t> left_mapped;  // by their ends, to their starts

    [[nodiscard]] auto first_from(std::uintptr_t start) const {
        return ranges.lower_bound({start, 0});
    }
    [[nodiscard]] bool any_in(Range range) const {
        return first_from(range.first) != first_from(range.second);
    }
};

// Most programs hold nothing, and are spared the lock.
constinit std::atomic<bool> is_used{false};

Ledger& ledger() {
    static auto* const only = new Ledger;
    return *only;
}

Range range_of(const void* start, std::size_t size) {
    const auto number = reinterpret_cast<std::uintptr_t>(start);
    return {number, number + size};
}

Range pages_of(Range range) {
    return {round_down(range.first, page_size()), round_up(range.second, page_size())};
}

void* start_of(Range range) {
    return reinterpret_cast<void*>(range.first);  // NOLINT(performance-no-int-to-ptr)
}

void unmap(Range range) {
    if (range.first < range.second) munmap(start_of(range), range.second - range.first);
}

}  // namespace

void add(const void* start, std::size_t size, bool is_on_gpu) {
    const Range range = range_of(start, size);
    if (start == nullptr || range.second <= range.first) {
        fail(Fault::misuse, "there are no ", size, " bytes at ", start, " to hold");
    }
    const Range pages = pages_of(range);
    if (!is_on_gpu && madvise(start_of(pages), pages.second - pages.first, MADV_DOFORK) != 0) {
        fail_with_errno("cannot hold ", size, " bytes at ", start);
    }
    const std::lock_guard lock(ledger().mutex);
    ledger().ranges.insert(range);
    is_used = true;
}

void remove(const void* start, std::size_t size) {
    Ledger& all = ledger();
    const std::lock_guard lock(all.mutex);
    const Range range = range_of(start, size);
    const auto hold = all.ranges.find(range);
    if (hold == all.ranges.end()) {
        fail(Fault::misuse, "the ", size, " bytes at ", start,
             " are not held; give the arguments of an earlier shmemx_heap_hold");
    }
    all.ranges.erase(hold);

    const auto left = all.left_mapped.upper_bound(range.first);
    if (left == all.left_mapped.end() || all.any_in({left->second, left->first})) return;
    unmap({left->second, left->first});
    all.left_mapped.erase(left);
}

bool any_in(const void* start, std::size_t size) noexcept {
    if (!is_used) return false;
    const std::lock_guard lock(ledger().mutex);
    return ledger().any_in(range_of(start, size));
}

void unmap(void* start, std::size_t size) noexcept {
    const Range whole = range_of(start, size);
    if (!is_used) return unmap(whole);
    Ledger& all = ledger();
    const std::lock_guard lock(all.mutex);
    if (!all.any_in(whole)) return unmap(whole);

    const auto first = all.first_from(whole.first);
    const auto last =
        std::ranges::max_element(first, all.first_from(whole.second), {}, &Range::second);
    const Range kept = pages_of({first->first, std::min(last->second, whole.second)});
    unmap({whole.first, kept.first});
    unmap({kept.second, whole.second});
    all.left_mapped.emplace(kept.second, kept.first);
}

void before_fork() { ledger().mutex.lock(); }

void after_fork() { ledger().mutex.unlock(); }

}  // namespace isomem::held
