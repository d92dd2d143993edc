#include "memory/arena.hpp"

#include <sys/mman.h>

#include <cstring>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"

namespace isomem {
namespace {

/// Frees the whole pages in a range, so that they read as zeros.
bool punch(std::byte* base, std::size_t from, std::size_t to) {
    from = round_up(from, page_size());
    return madvise(base + from, round_down(to, page_size()) - from, MADV_REMOVE) == 0;
}

}  // namespace

Arena::Arena(const char* label, std::size_t capacity, std::size_t alignment)
    : file_(create_memory_file(label, round_up(capacity, page_size()))),
      mapping_(std::make_shared<Mapping>(Mapping::share({file_.get(), 0, capacity}, alignment))) {}

void Arena::open(std::size_t bytes) {
    mapping_->open(bytes);
    if (dumped_) madvise(base(), bytes, MADV_DODUMP);
    opened_ = bytes;
}

void Arena::clear(std::size_t offset, std::size_t bytes) {
    const std::size_t end = offset + bytes;
    if (bytes < mib || keeps_pages_ || !punch(base(), offset, end)) {
        std::memset(base() + offset, 0, bytes);
        return;
    }
    std::memset(base() + offset, 0, round_up(offset, page_size()) - offset);
    std::memset(base() + round_down(end, page_size()), 0, end % page_size());
}

void Arena::copy(std::size_t to, std::size_t from, std::size_t bytes) {
    if (bytes < mib) return copy_bytes(base() + to, base() + from, bytes);
    clear(to, bytes);
    for_each_extent(file_.get(), from, bytes, [&](std::size_t start, std::size_t size) {
        copy_bytes(base() + to + start, base() + from + start, size);
    });
}

void Arena::discard(std::size_t offset, std::size_t bytes) {
    // Smaller blocks tend to be allocated again at once, and faulting them in is slow.
    if (bytes >= 32 * mib && !keeps_pages_) punch(base(), offset, offset + bytes);
}

void Arena::make_private() noexcept {
    if (opened_ == 0) return;
    // If this fails the range stays unmapped, and the child still cannot harm its parent.
    static_cast<void>(mmap(base(), opened_, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file_.get(), 0));
}

Region Arena::region(RegionId id) const {
    return {.id = id,
            .base = base(),
            .capacity = capacity(),
            .size = opened_,
            .file = file_.get(),
            .owner = mapping_};
}

}  // namespace isomem
