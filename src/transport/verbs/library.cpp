#include "transport/verbs/library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/shared_library.hpp"

namespace isomem::verbs {

void* Libibverbs::open() {
    void* const handle = open_library("libibverbs.so.1");
    if (handle == nullptr) {
        fail(Fault::system,
             "libibverbs.so.1 cannot be loaded; for InfiniBand or RoCE, install rdma-core");
    }
    return handle;
}

void* Libibverbs::find(const char* name) const {
    return find_function(handle_, name, "rdma-core 32 or later");
}

const Libibverbs& Libibverbs::loaded() {
    static const Libibverbs library = [] {
        const Libibverbs made;
        // Before Linux 5.12, a fork would otherwise part the driver's queues from the device.
        made.ibv_fork_init();
        return made;
    }();
    return library;
}

ibv_port_attr Libibverbs::port_of(ibv_context* context, int number) const {
    ibv_port_attr port{};
    const int failure = ibv_query_port(context, static_cast<std::uint8_t>(number),
                                       reinterpret_cast<_compat_ibv_port_attr*>(&port));
    return failure == 0 ? port : ibv_port_attr{};
}

}  // namespace isomem::verbs
