// The driver, its GPUs and their primary contexts.
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "model.hpp"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
struct CUctx_st {
    int gpu;
    bool is_made;
    CUresult failure;
};

namespace model {
namespace {

std::array<CUctx_st, 8> contexts;
std::atomic<pid_t> initialised_in = 0;
bool has_exited = false;

// Plain data, since exit handlers run after the destructors of a thread's objects.
thread_local std::array<CUcontext, 8> stack;
thread_local std::size_t depth = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext top() { return depth == 0 ? nullptr : stack[depth - 1]; }

std::string_view peers() {
    const char* const word = std::getenv("MODEL_PEERS");
    return word != nullptr ? word : "atomic";
}

template <typename Value>
CUresult answer(Value* place, CUdevice gpu, Value value) {
    return enter(Needs::driver, [&] {
        if (gpu < 0 || gpu >= gpu_count()) return CUDA_ERROR_INVALID_DEVICE;
        *place = value;
        return CUDA_SUCCESS;
    });
}

CUresult act(Needs needs, const Work& work) {
    return enter(needs, [&] {
        work();
        return CUDA_SUCCESS;
    });
}

}  // namespace

std::mutex& everything = *new std::mutex;
std::condition_variable_any& progress = *new std::condition_variable_any;

void require(bool holds, const char* rule) {
    if (holds) return;
    std::fprintf(stderr, "libcuda's model: %s\n", rule);
    std::abort();
}

int setting(const char* name, int fallback) {
    const char* const value = std::getenv(name);
    return value != nullptr ? std::atoi(value) : fallback;
}

int gpu_count() { return setting("MODEL_GPUS", 2); }
bool can_access(int gpu, int owner) { return gpu == owner || peers() != "none"; }

void rest() {
    everything.unlock();
    usleep(200);
    everything.lock();
}

CUresult enter(Needs needs, const std::function<CUresult()>& body) {
    if (initialised_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
    const std::lock_guard lock(everything);
    if (has_exited) return CUDA_ERROR_DEINITIALIZED;
    if (needs == Needs::context) {
        require(top() != nullptr, "a call needs a current context");
        if (!top()->is_made) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
        if (top()->failure != CUDA_SUCCESS) return top()->failure;
    }
    return body();
}

int current_gpu() { return top()->gpu; }
CUcontext context_of(int gpu) {
    contexts.at(gpu).gpu = gpu;
    return &contexts.at(gpu);
}
bool has_context() { return top() != nullptr; }
bool runs_work(int gpu) { return !has_exited && contexts.at(gpu).failure == CUDA_SUCCESS; }
bool is_capture_relaxed() { return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED; }

}  // namespace model

using namespace model;

/// As a kernel does that touches a wild address.
extern "C" void model_fail_context() {
    act(Needs::context, [] { top()->failure = CUDA_ERROR_ILLEGAL_ADDRESS; });
}

/// As cudaSetDevice does before CUDA 12.
extern "C" void model_set_device_lazily(int gpu) {
    const std::lock_guard lock(everything);
    stack[0] = context_of(gpu);
    depth = 1;
}

CUresult cuInit(unsigned flags) {
    require(flags == 0, "cuInit takes no flags");
    if (initialised_in != 0 && initialised_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
    const int result = setting("MODEL_START", gpu_count() == 0 ? CUDA_ERROR_NO_DEVICE : 0);
    static std::once_flag once;
    if (result != 0) return static_cast<CUresult>(result);
    std::call_once(once, [] {
        initialised_in = getpid();
        std::atexit([] { act(Needs::driver, [] { has_exited = true; }); });
    });
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    *version = setting("MODEL_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult /*result*/, const char** name) {
    *name = "CUDA_ERROR_OF_THE_MODEL";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*result*/, const char** words) {
    *words = "the model has no words for it";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return answer(count, 0, gpu_count()); }
CUresult cuDeviceGet(CUdevice* device, int index) { return answer(device, index, index); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice gpu) { return answer(bytes, gpu, gpu_memory); }

CUresult cuDeviceGetName(char* name, int room, CUdevice /*gpu*/) {
    return act(Needs::driver, [&] { std::snprintf(name, room, "Model"); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice gpu) {
    return answer(uuid, gpu, CUuuid{{'m', static_cast<char>(gpu)}});
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice gpu) {
    if (attribute == setting("MODEL_LACKS", -1)) return answer(value, gpu, 0);
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, gpu, 9);
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: return answer(value, gpu, 0);
        case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return answer(value, gpu, int{longest_pitch});
        case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
        case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
        case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
        case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: return answer(value, gpu, 1);
        default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice gpu, CUdevice peer) {
    return answer(can, gpu, gpu != peer && can_access(gpu, peer) ? 1 : 0);
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice gpu,
                                 CUdevice peer) {
    require(attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, "it is not modelled");
    return answer(value, gpu == peer ? -1 : gpu, peers() == "atomic" ? 1 : 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice gpu) {
    return act(Needs::driver, [&] { (*context = context_of(gpu))->is_made = true; });
}

CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, 0, top()); }

CUresult cuCtxGetDevice(CUdevice* gpu) {
    return top() != nullptr ? answer(gpu, 0, top()->gpu) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
    return act(Needs::driver, [&] { *id = 1ULL + context->gpu; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
    return act(Needs::driver, [&] { stack.at(depth++) = context; });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    return act(Needs::driver, [&] { *context = stack.at(--depth); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
    return act(Needs::driver, [&] {
        if (depth != 0) --depth;
        if (context != nullptr) stack.at(depth++) = context;
    });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    return act(Needs::context, [&] { *least = 0, *greatest = -5; });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    return act(Needs::driver, [&] { std::swap(*mode, capture_mode); });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
