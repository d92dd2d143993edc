// Tells AddressSanitizer, if the program was built with it, which bytes of a heap are not in use.
#pragma once

#include <cstddef>

namespace isomem {

bool has_address_sanitizer();

// These do nothing without it.
void poison(const std::byte* start, std::size_t size);
void unpoison(const std::byte* start, std::size_t size);

}  // namespace isomem
