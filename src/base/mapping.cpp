#include "base/mapping.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace isomem {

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

Mapping::~Mapping() {
    if (data_ != nullptr) munmap(data_, size_);
}

Mapping Mapping::try_reserve(std::size_t bytes) noexcept {
    void* data =
        mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return data == MAP_FAILED ? Mapping() : Mapping(data, bytes);
}

Mapping Mapping::share(int file, std::size_t offset, std::size_t bytes, std::size_t alignment) {
    bytes = round_up(bytes, page_size());
    const std::size_t slack = round_up(alignment, page_size()) - page_size();
    Mapping room = try_reserve(bytes + slack);
    if (!room) {
        fail(Fault::exhausted, "no address space is left for ", ByteSize{bytes},
             " of shared memory; raise `ulimit -v` or use fewer PEs");
    }
    const auto address = reinterpret_cast<std::uintptr_t>(room.data_);
    const std::size_t before = round_up(address, alignment) - address;
    std::byte* const start = room.data_ + before;
    if (mmap(start, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, file, static_cast<off_t>(offset)) ==
        MAP_FAILED) {
        fail_with_errno("cannot map ", ByteSize{bytes}, " of shared memory");
    }
    if (before != 0) munmap(room.data_, before);
    if (before != slack) munmap(start + bytes, slack - before);
    room.data_ = start;
    room.size_ = bytes;
    madvise(start, bytes, MADV_DONTDUMP);
    madvise(start, bytes, MADV_DONTFORK);
    return room;
}

void Mapping::open(std::size_t bytes, bool writable) const {
    if (mprotect(data_, bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ) != 0) {
        fail_with_errno("cannot open ", ByteSize{bytes}, " of shared memory");
    }
}

}  // namespace isomem
