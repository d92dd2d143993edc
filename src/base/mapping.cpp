#include "base/mapping.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/held.hpp"

namespace isomem {
namespace {

constexpr int reserving = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void keep_to_this_process(void* start, std::size_t bytes) {
    madvise(start, bytes, MADV_DONTDUMP);
    madvise(start, bytes, MADV_DONTFORK);
}

[[noreturn]] void refuse_mapping(std::size_t bytes) {
    if (errno != ENOMEM) fail_with_errno("cannot map ", ByteSize{bytes}, " of shared memory");
    fail(Fault::exhausted, "no address space is left for ", ByteSize{bytes},
         " of shared memory; raise `ulimit -v` or use fewer PEs");
}

}  // namespace

std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }

std::size_t memory_file_limit() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}

Descriptor create_memory_file(const char* label, std::size_t bytes) {
    if (bytes > memory_file_limit()) {  // ftruncate would answer with a signal
        fail(Fault::exhausted, "cannot share ", ByteSize{bytes},
             " of memory with files limited to ", ByteSize{memory_file_limit()},
             "; raise `ulimit -f`");
    }
    Descriptor file = Descriptor::checked(memfd_create(label, MFD_CLOEXEC), "create shared memory");
    if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
        fail_with_errno("cannot size shared memory to ", ByteSize{bytes});
    }
    return file;
}

void for_each_extent(int file, std::size_t offset, std::size_t bytes,
                     const std::function<void(std::size_t, std::size_t)>& visit) {
    const auto seek = [&](std::size_t from, int what, std::size_t if_unknown) {
        const off_t found = lseek(file, static_cast<off_t>(offset + from), what);
        if (found >= 0) return std::min(static_cast<std::size_t>(found) - offset, bytes);
        return errno == ENXIO ? bytes : if_unknown;
    };
    for (std::size_t start = 0; (start = seek(start, SEEK_DATA, start)) < bytes;) {
        const std::size_t end = seek(start, SEEK_HOLE, bytes);
        visit(start, end - start);
        start = end;
    }
}

Mapping::~Mapping() {
    if (data_ != nullptr) held::unmap(data_, size_);
}

Mapping Mapping::try_reserve(std::size_t bytes) noexcept {
    void* data = mmap(nullptr, bytes, PROT_NONE, reserving, -1, 0);
    return data == MAP_FAILED ? Mapping() : Mapping(data, bytes);
}

Mapping Mapping::reserve_aligned(std::size_t bytes, std::size_t alignment) {
    const std::size_t slack = alignment - page_size();
    Mapping room = try_reserve(bytes + slack);
    if (!room) refuse_mapping(bytes);
    const auto address = reinterpret_cast<std::uintptr_t>(room.data_);
    const std::size_t before = round_up(address, alignment) - address;
    if (before != 0) munmap(room.data_, before);
    room.data_ += before;
    room.size_ = bytes;
    if (before != slack) munmap(room.data_ + bytes, slack - before);
    return room;
}

Mapping Mapping::zeroed(std::size_t bytes) {
    Mapping pages = reserve_aligned(round_up(bytes, page_size()), page_size());
    pages.open(pages.size());
    return pages;
}

void Mapping::place(std::size_t offset, int file, std::size_t bytes) const {
    void* const start =
        mmap(data_ + offset, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
    if (start == MAP_FAILED) refuse_mapping(bytes);
    keep_to_this_process(start, bytes);
}

void Mapping::vacate(std::size_t offset, std::size_t bytes) const noexcept {
    // If this fails the file stays, until the next one replaces it.
    static_cast<void>(mmap(data_ + offset, bytes, PROT_NONE, reserving | MAP_FIXED, -1, 0));
}

Mapping Mapping::share(const FilePart& part, std::size_t alignment) {
    const std::size_t bytes = round_up(part.size, page_size());
    Mapping room = alignment > page_size() ? reserve_aligned(bytes, alignment) : Mapping();
    const bool all_open = part.opened == part.size;
    const int access = part.writable ? PROT_READ | PROT_WRITE : PROT_READ;
    void* const start = mmap(room.data_, bytes, all_open ? access : PROT_NONE,
                             room ? MAP_SHARED | MAP_FIXED : MAP_SHARED, part.file,
                             static_cast<off_t>(part.offset));
    if (start == MAP_FAILED) refuse_mapping(bytes);
    room.data_ = static_cast<std::byte*>(start);
    room.size_ = bytes;
    keep_to_this_process(start, bytes);
    if (!all_open && part.opened != 0) room.open(part.opened);
    return room;
}

void Mapping::open(std::size_t bytes) const {
    if (mprotect(data_, bytes, PROT_READ | PROT_WRITE) != 0) {
        fail_with_errno("cannot open ", ByteSize{bytes}, " of shared memory");
    }
}

}  // namespace isomem
