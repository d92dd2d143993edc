// Memory that the program may touch for as long as it likes, whatever becomes of its owner.
#pragma once

#include <cstddef>

namespace isomem::held {

/// Holds are counted, and any thread may call any of these at any time.
/// Pages of the host then stay in a forked child too, while a GPU's are its driver's business.
void add(const void* start, std::size_t size, bool is_on_gpu = false);

/// Fails unless there is such a hold.
void remove(const void* start, std::size_t size);

/// Whether a hold begins in the range.
[[nodiscard]] bool any_in(const void* start, std::size_t size) noexcept;

/// As munmap, but the pages from the first hold to the last stay until all of those have gone.
void unmap(void* start, std::size_t size) noexcept;

void before_fork();
void after_fork();

}  // namespace isomem::held
