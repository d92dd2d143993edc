// What the CPU may do with a range of this process's addresses.
#pragma once

#include <cstddef>
#include <span>

namespace isomem {

enum class Protection { none, read, write };

/// The least that holds for all of it. Without /proc, the answer is `write`.
Protection protection_of(std::span<const std::byte> range);

}  // namespace isomem
