// What happens when the library is loaded, and when the program exits.
#include <dlfcn.h>

#include <cstdlib>

#include "capi/sessions.hpp"
#include "world/process.hpp"

namespace isomem::capi {
namespace {

/// The dynamic linker adds a library from dlopen to the global scope only after its constructors.
bool is_being_loaded_by_dlopen() {
    void* const program = dlopen(nullptr, RTLD_LAZY);
    const bool linked = program != nullptr && dlsym(program, "pshmem_init") != nullptr;
    if (program != nullptr) dlclose(program);
    return !linked;
}

void finalize_at_exit(int status, void* /*unused*/) {
    Process::get().forget_callbacks_of_interpreter();
    // A worker's controller is waiting for it, and would never come to finalize.
    if ((status & 0xff) != 0 || session::is_serving()) return;
    constexpr double seconds_for_workers = 5;
    close_sessions("exit", nullptr, seconds_for_workers);
    Process::get().finalize_at_exit(
        [](World& world) { report_failure("exit", Scope::collective, &world); });
}

[[gnu::constructor]] void on_load() {
    Process::get().load(is_being_loaded_by_dlopen());
    // Registered this early, it runs after the program's own handlers and destructors.
    on_exit(finalize_at_exit, nullptr);
}

}  // namespace
}  // namespace isomem::capi
