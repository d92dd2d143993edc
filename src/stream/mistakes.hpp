// Puts into words what the code of the kernels' headers has refused.
#pragma once

#include <isomem/device/notices.hpp>
#include <string>

#include "core/runtime.hpp"

namespace isomem::stream {

/// Such as "a put".
const char* name_of(device::detail::Operation operation);

std::string describe(const device::detail::Mistake& mistake, const Runtime& runtime);

}  // namespace isomem::stream
