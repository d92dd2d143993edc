// Owned address space, and the anonymous files that let processes share it.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "base/descriptor.hpp"

namespace isomem {

std::size_t page_size();

/// A sparse file in memory. It has no name, so it goes when its last user does.
Descriptor create_memory_file(const char* label, std::size_t bytes);

/// The largest such file that `ulimit -f` allows.
std::size_t memory_file_limit();

/// Calls `visit(start, size)` for each part of a range that may hold more than zeros. The start is
/// counted from the range's.
void for_each_extent(int file, std::size_t offset, std::size_t bytes,
                     const std::function<void(std::size_t, std::size_t)>& visit);

class Mapping {
public:
    Mapping() = default;
    Mapping(Mapping&& other) noexcept
        : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
    Mapping& operator=(Mapping other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Mapping();

    /// Address space with no memory behind it. Empty if there is not that much.
    static Mapping try_reserve(std::size_t bytes) noexcept;

    /// Likewise, but fails. The alignment is at least a page.
    static Mapping reserve_aligned(std::size_t bytes, std::size_t alignment);

    /// Whole pages of private memory.
    static Mapping zeroed(std::size_t bytes);

    /// Puts a whole file at an offset in such space, and takes it away again.
    void place(std::size_t offset, int file, std::size_t bytes) const;
    void vacate(std::size_t offset, std::size_t bytes) const noexcept;

    struct FilePart {
        int file;
        std::size_t offset;
        std::size_t size;
        std::size_t opened = 0;
        bool writable = true;
    };

    /// Part of a file, which no core dump or forked child gets. Reading a page of a memory file
    /// commits it, so all but the opened bytes are closed, even to a debugger's scan.
    static Mapping share(const FilePart& part, std::size_t alignment = 1);

    /// Allows reading and writing of the first bytes.
    void open(std::size_t bytes) const;

    [[nodiscard]] std::byte* data() const noexcept { return data_; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    explicit operator bool() const noexcept { return data_ != nullptr; }

private:
    Mapping(void* data, std::size_t size) : data_(static_cast<std::byte*>(data)), size_(size) {}

    std::byte* data_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace isomem
