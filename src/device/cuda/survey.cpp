#include "device/cuda/survey.hpp"

#include <array>
#include <bit>

#include "device/cuda/cuda_device.hpp"

namespace isomem::cuda {
namespace {

constexpr const char* other_way = ", or set ISOMEM_DEVICE=host";

int count_gpus() {
    int count = 0;
    ISOMEM_CUDA(cuDeviceGetCount, &count);
    return count;
}

std::string model_of(int index) {
    std::array<char, 128> name{};
    ISOMEM_CUDA(cuDeviceGetName, name.data(), name.size() - 1, device_at(index));
    return text("GPU ", index, " (", name.data(), ")");
}

Device::Identity identity_of(int index) {
    CUuuid uuid{};
    ISOMEM_CUDA(cuDeviceGetUuid_v2, &uuid, device_at(index));  // this one tells MIG's parts apart
    return std::bit_cast<Device::Identity>(uuid);
}

std::optional<std::string> defect_of(int index) {
    const int major = attribute_of(index, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const int minor = attribute_of(index, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (major * 10 + minor < 75)
        return text("has compute capability ", major, ".", minor, ", and 7.5 is needed");
    if (attribute_of(index, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED)
        return "is in the compute mode that prohibits its use";
    static constexpr std::pair<CUdevice_attribute, const char*> needs[] = {
        {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, "unified addressing"},
        {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, "virtual memory management"},
        {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, "sharing of its memory"},
        {CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, "pinning of host memory"},
        {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, "mapping of host memory"}};
    for (const auto& [attribute, need] : needs) {
        if (attribute_of(index, attribute) == 0) return text("does not support ", need);
    }
    return std::nullopt;
}

/// cudaSetDevice makes the primary context current, and before CUDA 12 leaves it unmade. Such a
/// context still knows its device.
std::optional<int> current_gpu() {
    CUcontext context = nullptr;
    ISOMEM_CUDA(cuCtxGetCurrent, &context);
    if (context == nullptr) return std::nullopt;
    CUdevice device = 0;
    ISOMEM_CUDA(cuCtxGetDevice, &device);
    for (int index = 0, count = count_gpus(); index < count; ++index) {
        if (device_at(index) == device) return index;
    }
    return std::nullopt;
}

void require_recent_driver() {
    int version = 0;
    ISOMEM_CUDA(cuDriverGetVersion, &version);
    if (version < oldest_driver) {
        fail(Fault::system, "the GPU's driver is that of CUDA ", version / 1000, ".",
             version % 1000 / 10, "; install release 525 (CUDA 12.0) or later", other_way);
    }
    if (const char* const name = driver().missing())
        fail(Fault::system, "libcuda.so.1 has no ", name, "; install NVIDIA's driver", other_way);
}

}  // namespace

CUdevice device_at(int index) {
    CUdevice device = 0;
    ISOMEM_CUDA(cuDeviceGet, &device, index);
    return device;
}

int attribute_of(int index, CUdevice_attribute attribute) {
    int value = 0;
    ISOMEM_CUDA(cuDeviceGetAttribute, &value, attribute, device_at(index));
    return value;
}

int choose_gpu(std::optional<int> wanted, int rank_on_machine) {
    if (wanted && *wanted >= count_gpus()) {
        fail(Fault::misuse, "there is no GPU ", *wanted, ", since this process sees ", count_gpus(),
             "; count from 0 among those in CUDA_VISIBLE_DEVICES");
    }
    const int index = wanted ? *wanted : current_gpu().value_or(rank_on_machine % count_gpus());
    if (const auto defect = defect_of(index)) {
        fail(Fault::system, model_of(index), " ", *defect,
             "; choose another with CUDA_VISIBLE_DEVICES", other_way);
    }
    return index;
}

CUmemAllocationProp shareable_memory_on(int index) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = index;
    return properties;
}

Device::Traits traits_of(int index) {
    const CUmemAllocationProp properties = shareable_memory_on(index);
    std::size_t granule = 0;
    ISOMEM_CUDA(cuMemGetAllocationGranularity, &granule, &properties,
                CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    std::size_t bytes = 0;
    ISOMEM_CUDA(cuDeviceTotalMem, &bytes, device_at(index));
    const MemoryLimit memory{bytes, "the GPU's memory"};
    return {DeviceKind::cuda, index, model_of(index), identity_of(index), granule, memory};
}

// Over PCIe a peer's loads and stores may work while its atomics are not atomic.
bool can_reach(int index, const Device::Identity& other) {
    for (int peer = 0, count = count_gpus(); peer < count; ++peer) {
        if (identity_of(peer) != other) continue;
        if (peer == index) return true;
        int can = 0;
        ISOMEM_CUDA(cuDeviceCanAccessPeer, &can, device_at(index), device_at(peer));
        if (can == 0) return false;
        ISOMEM_CUDA(cuDeviceGetP2PAttribute, &can, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                    device_at(index), device_at(peer));
        return can != 0;
    }
    return false;
}

}  // namespace isomem::cuda

namespace isomem {

std::optional<std::string> why_no_gpu() {
    const cuda::Driver& driver = cuda::driver();
    if (!driver.is_loaded() || driver.cuInit == nullptr)
        return "NVIDIA's driver, libcuda.so.1, cannot be loaded";
    const CUresult result = driver.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return "the libcuda.so.1 that was found is the toolkit's stub, and no driver";
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE) {
        fail(Fault::system, "the GPU's driver does not start (ISOMEM_DEVICE=host does without): ",
             cuda::explain(result, "cuInit"));
    }
    if (result == CUDA_ERROR_NO_DEVICE || cuda::count_gpus() == 0)
        return "the driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all";
    cuda::require_recent_driver();
    return std::nullopt;
}

std::vector<std::string> describe_gpus() {
    std::vector<std::string> lines;
    for (int index = 0, count = cuda::count_gpus(); index < count; ++index) {
        const auto defect = cuda::defect_of(index);
        lines.push_back(
            text(cuda::model_of(index), " ",
                 defect ? *defect : text("has ", ByteSize{cuda::traits_of(index).memory.bytes})));
    }
    return lines;
}

}  // namespace isomem
