// The functions of libcuda, which is loaded when a PE first looks for a GPU.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>

#include "base/error.hpp"

namespace isomem::cuda {

inline constexpr int oldest_driver = 12000;

/// All of these are in the oldest driver, under the names to which the header maps them.
class Driver {
    static void* open();
    void* find(const char* name);

    void* handle_ = open();
    const char* missing_ = nullptr;

public:
    [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }

    /// The name of a function that is null, if there is one.
    [[nodiscard]] const char* missing() const { return missing_; }

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define ISOMEM_SPELLING(name) #name
#define ISOMEM_FROM_LIBCUDA(name) \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(ISOMEM_SPELLING(name)))
    // NOLINTEND(bugprone-macro-parentheses)
    ISOMEM_FROM_LIBCUDA(cuCtxGetCurrent);
    ISOMEM_FROM_LIBCUDA(cuCtxGetDevice);
    ISOMEM_FROM_LIBCUDA(cuCtxGetId);
    ISOMEM_FROM_LIBCUDA(cuCtxGetStreamPriorityRange);
    ISOMEM_FROM_LIBCUDA(cuCtxPopCurrent);
    ISOMEM_FROM_LIBCUDA(cuCtxPushCurrent);
    ISOMEM_FROM_LIBCUDA(cuCtxSetCurrent);
    ISOMEM_FROM_LIBCUDA(cuDeviceCanAccessPeer);
    ISOMEM_FROM_LIBCUDA(cuDeviceGet);
    ISOMEM_FROM_LIBCUDA(cuDeviceGetAttribute);
    ISOMEM_FROM_LIBCUDA(cuDeviceGetCount);
    ISOMEM_FROM_LIBCUDA(cuDeviceGetName);
    ISOMEM_FROM_LIBCUDA(cuDeviceGetP2PAttribute);
    ISOMEM_FROM_LIBCUDA(cuDeviceGetUuid_v2);
    ISOMEM_FROM_LIBCUDA(cuDevicePrimaryCtxRetain);
    ISOMEM_FROM_LIBCUDA(cuDeviceTotalMem);
    ISOMEM_FROM_LIBCUDA(cuDriverGetVersion);
    ISOMEM_FROM_LIBCUDA(cuEventCreate);
    ISOMEM_FROM_LIBCUDA(cuEventDestroy);
    ISOMEM_FROM_LIBCUDA(cuEventQuery);
    ISOMEM_FROM_LIBCUDA(cuEventRecord);
    ISOMEM_FROM_LIBCUDA(cuEventSynchronize);
    ISOMEM_FROM_LIBCUDA(cuGetErrorName);
    ISOMEM_FROM_LIBCUDA(cuGetErrorString);
    ISOMEM_FROM_LIBCUDA(cuInit);
    ISOMEM_FROM_LIBCUDA(cuIpcCloseMemHandle);
    ISOMEM_FROM_LIBCUDA(cuIpcGetMemHandle);
    ISOMEM_FROM_LIBCUDA(cuIpcOpenMemHandle);
    ISOMEM_FROM_LIBCUDA(cuLaunchKernel);
    ISOMEM_FROM_LIBCUDA(cuMemAddressFree);
    ISOMEM_FROM_LIBCUDA(cuMemAddressReserve);
    ISOMEM_FROM_LIBCUDA(cuMemCreate);
    ISOMEM_FROM_LIBCUDA(cuMemExportToShareableHandle);
    ISOMEM_FROM_LIBCUDA(cuMemGetAccess);
    ISOMEM_FROM_LIBCUDA(cuMemGetAddressRange);
    ISOMEM_FROM_LIBCUDA(cuMemGetAllocationGranularity);
    ISOMEM_FROM_LIBCUDA(cuMemHostAlloc);
    ISOMEM_FROM_LIBCUDA(cuMemHostGetDevicePointer);
    ISOMEM_FROM_LIBCUDA(cuMemHostRegister);
    ISOMEM_FROM_LIBCUDA(cuMemHostUnregister);
    ISOMEM_FROM_LIBCUDA(cuMemImportFromShareableHandle);
    ISOMEM_FROM_LIBCUDA(cuMemMap);
    ISOMEM_FROM_LIBCUDA(cuMemRelease);
    ISOMEM_FROM_LIBCUDA(cuMemSetAccess);
    ISOMEM_FROM_LIBCUDA(cuMemUnmap);
    ISOMEM_FROM_LIBCUDA(cuMemcpy2DAsync);
    ISOMEM_FROM_LIBCUDA(cuMemcpyAsync);
    ISOMEM_FROM_LIBCUDA(cuMemsetD8Async);
    ISOMEM_FROM_LIBCUDA(cuModuleGetFunction);
    ISOMEM_FROM_LIBCUDA(cuModuleLoadData);
    ISOMEM_FROM_LIBCUDA(cuPointerGetAttributes);
    ISOMEM_FROM_LIBCUDA(cuStreamCreateWithPriority);
    ISOMEM_FROM_LIBCUDA(cuStreamDestroy);
    ISOMEM_FROM_LIBCUDA(cuStreamGetCtx);
    ISOMEM_FROM_LIBCUDA(cuStreamGetId);
    ISOMEM_FROM_LIBCUDA(cuStreamIsCapturing);
    ISOMEM_FROM_LIBCUDA(cuStreamQuery);
    ISOMEM_FROM_LIBCUDA(cuStreamSynchronize);
    ISOMEM_FROM_LIBCUDA(cuStreamWaitEvent);
    ISOMEM_FROM_LIBCUDA(cuStreamWaitValue32);
    ISOMEM_FROM_LIBCUDA(cuStreamWriteValue32);
    ISOMEM_FROM_LIBCUDA(cuThreadExchangeStreamCaptureMode);
#undef ISOMEM_FROM_LIBCUDA
#undef ISOMEM_SPELLING
};

const Driver& driver();

/// The call, the cause and, where there is one, the cure.
std::string explain(CUresult result, const char* call);

[[noreturn, gnu::cold]] void refuse(CUresult result, const char* call);

inline void check(CUresult result, const char* call) {
    if (result != CUDA_SUCCESS) refuse(result, call);
}

/// For a call that cleans up, whose failure is only logged.
void note(CUresult result, const char* call) noexcept;

// These take a function's name and its arguments.
#define ISOMEM_CUDA(name, ...) cuda::check(cuda::driver().name(__VA_ARGS__), #name)
#define ISOMEM_CUDA_QUIETLY(name, ...) cuda::note(cuda::driver().name(__VA_ARGS__), #name)

inline CUdeviceptr address_of(const void* pointer) {
    return reinterpret_cast<CUdeviceptr>(pointer);
}

inline std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

}  // namespace isomem::cuda
