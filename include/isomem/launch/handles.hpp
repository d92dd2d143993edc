// For the host: turns the bytes that the library gives into a handle that a kernel takes.
#pragma once

#include <shmemx.h>

#include <cstring>
#include <string>

#include "../device/notices.hpp"
#include "grid.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// Every handle begins with its version and its kind. `owner` is what decides the kind.
template <typename Handle, typename Bytes>
Handle handle_from(int status, const Bytes& bytes, const std::string& owner = "the semaphore") {
    if (status != SHMEMX_SUCCESS) throw LaunchError(shmemx_error_message());
    struct {
        U32 version;
        U32 kind;
    } start{};
    std::memcpy(&start, &bytes, sizeof start);
    if (start.version != handle_version)
        throw LaunchError("the library's handles have another version; compile the program again");
    if (start.kind != back_end_kind) {
        throw LaunchError(
            owner + (start.kind == SHMEMX_DEVICE_CUDA
                         ? " is on a GPU, but this code was compiled for the CPU; use nvcc, or "
                           "create it on the host"
                         : " is on the CPU, but this code was compiled for a GPU; create it with "
                           "SHMEMX_MEM_DEVICE, where ISOMEM_DEVICE is cuda"));
    }
    Handle handle;
    static_assert(sizeof handle == sizeof bytes);
    std::memcpy(static_cast<void*>(&handle), &bytes, sizeof handle);
    return handle;
}

}  // namespace isomem::ISOMEM_BACK_END::detail
