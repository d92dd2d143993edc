// The library's version, as it tells people.
#pragma once

#include "config.h"

namespace isomem {

inline constexpr const char* version_line = "Isomem " PACKAGE_VERSION ", OpenSHMEM 1.6";

}  // namespace isomem
