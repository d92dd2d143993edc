// The library's version, as it tells people.
#pragma once

namespace isomem {

inline constexpr const char* version_line = "Isomem " PACKAGE_VERSION ", OpenSHMEM 1.6";

}  // namespace isomem
