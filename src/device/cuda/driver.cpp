#include "device/cuda/driver.hpp"

#include <dlfcn.h>

#include "base/log.hpp"
#include "base/shared_library.hpp"

namespace isomem::cuda {
namespace {

const char* cure_for(CUresult result) {
    switch (result) {
        case CUDA_ERROR_NOT_INITIALIZED:
            return "; a forked child cannot use CUDA once its parent has, so start it with exec";
        case CUDA_ERROR_DEINITIALIZED:
            return "; the process is exiting, so call shmem_finalize before that";
        case CUDA_ERROR_CONTEXT_IS_DESTROYED:
            return "; reset the GPU only after shmem_finalize, and with a runtime older than 12 "
                   "call cudaFree(0) after cudaSetDevice";
        case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
            return "; load the libcuda that came with the kernel's driver, or reboot after an "
                   "update";
        case CUDA_ERROR_SYSTEM_NOT_READY: return "; start the fabric manager";
        case CUDA_ERROR_DEVICE_UNAVAILABLE:
            return "; in an exclusive compute mode, give each process a GPU of its own";
        case CUDA_ERROR_INVALID_DEVICE: return "; check CUDA_VISIBLE_DEVICES";
        case CUDA_ERROR_INVALID_HANDLE:
            return "; streams and events must be live ones of this PE's GPU";
        case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
            return "; the default stream cannot be used while a blocking stream is captured";
        case CUDA_ERROR_ILLEGAL_ADDRESS:
        case CUDA_ERROR_MISALIGNED_ADDRESS:
        case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        case CUDA_ERROR_ASSERT:
        case CUDA_ERROR_LAUNCH_FAILED:
            return "; an earlier kernel has failed, which compute-sanitizer can find";
        case CUDA_ERROR_LAUNCH_TIMEOUT:
            return "; a GPU that drives a display ends long waits, so use another";
        default: return "";
    }
}

Fault fault_of(CUresult result) {
    switch (result) {
        case CUDA_ERROR_OUT_OF_MEMORY: return Fault::exhausted;
        case CUDA_ERROR_INVALID_HANDLE:
        case CUDA_ERROR_CAPTURED_EVENT:
        case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
        case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
        case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED: return Fault::misuse;
        default: return Fault::system;
    }
}

}  // namespace

void* Driver::open() { return open_library("libcuda.so.1"); }

void* Driver::find(const char* name) {
    void* const function = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (function == nullptr) missing_ = name;
    return function;
}

const Driver& driver() {
    static const Driver loaded;
    return loaded;
}

std::string explain(CUresult result, const char* call) {
    const auto ask = [result](auto function, const char* fallback) {
        const char* words = nullptr;
        return function != nullptr && function(result, &words) == CUDA_SUCCESS ? words : fallback;
    };
    return text(call, " failed with ", ask(driver().cuGetErrorName, "an error"), " (",
                static_cast<int>(result), "): ", ask(driver().cuGetErrorString, "no explanation"),
                cure_for(result));
}

void refuse(CUresult result, const char* call) { fail(fault_of(result), explain(result, call)); }

void note(CUresult result, const char* call) noexcept {
    if (result != CUDA_SUCCESS && is_logged(LogLevel::debug))
        log(LogLevel::debug, explain(result, call));
}

}  // namespace isomem::cuda
