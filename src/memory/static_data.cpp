#include "memory/static_data.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapping.hpp"

// Whole pages are read here, red zones included, so all access goes by raw system calls and by
// loops that AddressSanitizer neither checks nor replaces with memcpy.

namespace isomem {
namespace {

[[gnu::no_sanitize_address]] bool is_zero(const std::byte* page) {
    const auto* const words = reinterpret_cast<const volatile std::uint64_t*>(page);
    for (std::size_t at = 0, count = page_size() / sizeof *words; at < count; ++at) {
        if (words[at] != 0) return false;
    }
    return true;
}

[[gnu::no_sanitize_address]] void copy_pages(void* dest, const void* source, std::size_t bytes) {
    auto* const to = static_cast<std::uint64_t*>(dest);
    const auto* const from = static_cast<const volatile std::uint64_t*>(source);
    for (std::size_t at = 0; at < bytes / sizeof *to; ++at) to[at] = from[at];
}

void write_pages(int file, const std::byte* pages, std::size_t bytes, std::size_t offset) {
    for (std::size_t done = 0; done < bytes;) {
        const long count = syscall(SYS_pwrite64, file, pages + done, bytes - done, offset + done);
        if (count < 0 && errno != EINTR) fail_with_errno("cannot copy static data");
        done += static_cast<std::size_t>(std::max(count, 0L));
    }
}

/// Copies the pages that are not zero. The page map spares reading gigabytes of untouched bss.
void save(const Segment& segment, int file, std::size_t file_offset) {
    constexpr std::uint64_t present_or_swapped = std::uint64_t{3} << 62;
    const std::size_t page = page_size();
    const Descriptor page_map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    std::array<std::uint64_t, 1024> entries{};
    for (std::size_t offset = 0; offset < segment.size; offset += page) {
        const std::byte* const address = segment.start + offset;
        const std::size_t index = offset / page % entries.size();
        if (index == 0) {
            const auto entry = reinterpret_cast<std::uintptr_t>(address) / page * sizeof entries[0];
            if (pread(page_map.get(), entries.data(), sizeof entries, static_cast<off_t>(entry)) !=
                sizeof entries) {
                entries.fill(present_or_swapped);
            }
        }
        const bool touched = (entries[index] & present_or_swapped) != 0;
        if ((offset < segment.initialised_size || touched) && !is_zero(address)) {
            write_pages(file, address, page, file_offset + offset);
        }
    }
}

ino_t inode_of(const Descriptor& file) {
    struct stat status {};
    return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

StaticData::StaticData() : executable_(Executable::inspect()) {}

void StaticData::share() {
    std::vector<Piece> pieces;
    std::size_t size = 0;
    for (const Segment& segment : executable_.segments) {
        if (segment.kind == Segment::Kind::constants) continue;
        pieces.push_back({segment, size});
        size += segment.size;
    }
    Descriptor file = create_memory_file("isomem-static", size);
    for (const Piece& piece : pieces) save(piece.segment, file.get(), piece.file_offset);

    // Relocated constants never change, so peers read the copy and we keep the original.
    for (const auto& [segment, offset, snapshot] : pieces) {
        if (segment.kind == Segment::Kind::variables &&
            mmap(segment.start, segment.size, segment.protection, MAP_SHARED | MAP_FIXED,
                 file.get(), static_cast<off_t>(offset)) == MAP_FAILED) {
            log(LogLevel::fatal,
                "cannot map the program's static data; set ISOMEM_STATIC_DATA=private");
            _exit(1);  // the old mapping may be gone
        }
    }
    pieces_ = std::move(pieces);
    file_ = std::move(file);
    inode_ = inode_of(file_);
}

bool StaticData::file_is_intact() const noexcept { return inode_of(file_) == inode_; }

std::vector<Region> StaticData::regions() const {
    if (is_shared() && !file_is_intact()) {
        fail(Fault::misuse, "the program closed descriptor ", file_.get(),
             ", which holds its static data; leave it open, or set ISOMEM_STATIC_DATA=private");
    }
    std::vector<Region> regions;
    const std::vector<Segment>& segments = executable_.segments;
    RegionId id = variables_region + (segments.front().kind == Segment::Kind::variables ? 0 : 1);
    for (std::size_t index = 0; index < segments.size() && id < control_region; ++index) {
        const Segment& segment = segments[index];
        Region region{.id = id++,
                      .base = segment.start,
                      .capacity = segment.size,
                      .size = segment.size,
                      .writable = segment.kind == Segment::Kind::variables};
        if (segment.kind != Segment::Kind::constants) {
            if (!is_shared()) continue;
            region.file = file_.get();
            region.file_offset = pieces_[index].file_offset;
        }
        regions.push_back(region);
    }
    return regions;
}

void StaticData::take_snapshot(Piece& piece) const noexcept {
    const Segment& segment = piece.segment;
    piece.snapshot = mmap(nullptr, segment.size, segment.protection,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (piece.snapshot == MAP_FAILED) return;
    // With no file to ask, every page counts as touched.
    for_each_extent(file_is_intact() ? file_.get() : -1, piece.file_offset, segment.size,
                    [&](std::size_t start, std::size_t size) {
                        copy_pages(static_cast<std::byte*>(piece.snapshot) + start,
                                   segment.start + start, size);
                    });
}

void StaticData::before_fork() noexcept {
    const int saved = errno;
    for (Piece& piece : pieces_) {
        if (piece.segment.kind == Segment::Kind::variables) take_snapshot(piece);
    }
    errno = saved;
}

void StaticData::after_fork_in_parent() noexcept {
    for (Piece& piece : pieces_) {
        if (piece.snapshot != nullptr && piece.snapshot != MAP_FAILED) {
            munmap(piece.snapshot, piece.segment.size);
        }
        piece.snapshot = nullptr;
    }
}

void StaticData::after_fork_in_child() noexcept {
    for (const auto& [segment, offset, snapshot] : pieces_) {
        if (snapshot == nullptr) continue;
        if (snapshot == MAP_FAILED ||
            mremap(snapshot, segment.size, segment.size, MREMAP_MAYMOVE | MREMAP_FIXED,
                   segment.start) == MAP_FAILED) {
            write_all(STDERR_FILENO,
                      "isomem: no memory for a forked child's copy of the static data; raise "
                      "`ulimit -v`, or set ISOMEM_STATIC_DATA=private\n");
            _exit(1);
        }
    }
    pieces_.clear();
    if (is_shared() && !file_is_intact()) file_.release();  // the number is the program's now
    file_ = {};
}

}  // namespace isomem
