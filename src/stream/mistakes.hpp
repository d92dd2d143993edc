// Puts into words what the code of the kernels' headers has refused.
#pragma once

#include <isomem/device/notices.hpp>
#include <string>

#include "core/runtime.hpp"

namespace isomem::stream {

/// Such as "a put".
const char* name_of(device::detail::Operation operation);

std::string describe(const device::detail::Mistake& mistake, const Runtime& runtime);

using device::detail::Flaw;

/// Fails with the words that a kernel's like mistake gets.
[[noreturn]] void refuse(Flaw flaw, int value = 0, std::size_t limit = 0);

}  // namespace isomem::stream
