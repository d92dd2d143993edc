// Loads the libraries that Isomem can do without.
#pragma once

#include <dlfcn.h>

namespace isomem {

/// Null if it is not installed, and dlerror() then says why. It fails if the process lacks the
/// means to load it, which must not be taken for that.
void* open_library(const char* name, int flags = RTLD_LAZY | RTLD_LOCAL);

/// Fails if the library lacks it. `package` is what to install then.
void* find_function(void* library, const char* name, const char* package);

}  // namespace isomem
