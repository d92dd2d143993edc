#include "memory/poison.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace isomem {

bool has_address_sanitizer() { return &__asan_poison_memory_region != nullptr; }

void poison(const std::byte* start, std::size_t size) {
    if (has_address_sanitizer()) __asan_poison_memory_region(start, size);
}

void unpoison(const std::byte* start, std::size_t size) {
    if (has_address_sanitizer()) __asan_unpoison_memory_region(start, size);
}

}  // namespace isomem
