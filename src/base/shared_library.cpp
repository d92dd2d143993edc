#include "base/shared_library.hpp"

#include <fcntl.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace isomem {

void* open_library(const char* name, int flags) {
    if (void* const library = dlopen(name, flags)) return library;
    const std::string reason = dlerror();
    Descriptor::checked(open("/", O_PATH | O_CLOEXEC), text("load ", name).c_str());
    if (reason.find(" map ") != std::string::npos || reason.find("allocate") != std::string::npos) {
        fail(Fault::exhausted, "cannot load ", name, " (", reason,
             "); raise `ulimit -v`, and see that its folder allows programs to run");
    }
    return dlopen(name, flags);  // for dlerror()
}

void* find_function(void* library, const char* name, const char* package) {
    void* const function = dlsym(library, name);
    if (function == nullptr)
        fail(Fault::system, "the library that was found has no ", name, "; install ", package);
    return function;
}

}  // namespace isomem
