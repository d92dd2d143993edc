#include "core/insight/sources.hpp"

#include <sys/mman.h>

#include <utility>

#include "base/arithmetic.hpp"
#include "base/mapping.hpp"

namespace isomem {
namespace {

constexpr std::size_t most_pending_sources = 1 << 16;  // older ones are inspected early

std::size_t hash_of(std::span<const std::byte> bytes) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

/// free gives a large block's pages back at once.
bool is_unmapped(std::span<const std::byte> bytes) {
    const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_size();
    return msync(const_cast<std::byte*>(bytes.data()) - before, before + bytes.size(), MS_ASYNC) !=
               0 &&
           errno == ENOMEM;
}

}  // namespace

void PendingSources::add(const char* routine, std::span<const std::byte> source, int pe,
                         bool has_signal) {
    const Entry entry{routine, source, pe, hash_of(source), has_signal};
    const std::lock_guard lock(mutex_);
    entries_.push_back(entry);
    if (entries_.size() <= most_pending_sources) return;
    inspect(entries_.front());
    entries_.pop_front();
}

void PendingSources::inspect(const Entry& entry) {
    const bool is_gone = !finding_ && is_unmapped(entry.source);
    if (finding_ || (!is_gone && hash_of(entry.source) == entry.hash)) return;
    finding_ =
        text("the source of an earlier ", entry.routine, " to PE ", entry.pe, ", ",
             entry.source.size(), " bytes at ", static_cast<const void*>(entry.source.data()),
             is_gone ? ", was freed" : ", has changed",
             " before the put was complete; leave it alone until a quiet or a barrier");
}

void PendingSources::note_fence() {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries_) entry.is_announced = true;
}

// The lock keeps another thread's quiet from returning while its sources are being read here.
std::optional<std::string> PendingSources::settle(const Choice& is_chosen) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) {
        const bool goes = is_chosen(entry.pe, entry.is_announced);
        if (goes) inspect(entry);
        return goes;
    });
    return std::exchange(finding_, std::nullopt);
}

}  // namespace isomem
