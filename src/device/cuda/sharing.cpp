#include "device/cuda/sharing.hpp"

#include <bit>

#include "base/log.hpp"

namespace isomem::cuda {
namespace {

/// Managed memory, pools and mapped ranges are not of that kind.
bool is_own_allocation(const Gpu& gpu, CUdeviceptr address) {
    unsigned is_capable = 0;
    int owner = -1;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void* places[] = {&is_capable, &owner};
    ISOMEM_CUDA(cuPointerGetAttributes, std::size(names), names, places, address);
    return is_capable != 0 && owner == gpu.index();
}

}  // namespace

// A handle stands for a whole allocation, whatever address in it the driver is given.
std::optional<Device::BufferKey> share_buffer(const Gpu& gpu, std::span<std::byte> buffer) try {
    const Current current(gpu);
    const CUdeviceptr start = address_of(buffer.data());
    if (!is_own_allocation(gpu, start)) return std::nullopt;
    CUdeviceptr base = 0;
    std::size_t size = 0;
    ISOMEM_CUDA(cuMemGetAddressRange, &base, &size, start);
    if (buffer.size() > base + size - start) return std::nullopt;
    CUipcMemHandle handle{};
    ISOMEM_CUDA(cuIpcGetMemHandle, &handle, base);
    return Device::BufferKey{std::bit_cast<decltype(Device::BufferKey::allocation)>(handle),
                             start - base};
} catch (const Error& error) {
    log(LogLevel::info, error.what());
    return std::nullopt;
}

// The driver counts how often a context has opened an allocation, so each borrower closes its own.
std::shared_ptr<std::byte> borrow_buffer(const Gpu& gpu, const Device::BufferKey& key) {
    const Current current(gpu);
    CUdeviceptr base = 0;
    const CUresult result = driver().cuIpcOpenMemHandle(
        &base, std::bit_cast<CUipcMemHandle>(key.allocation), CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (result != CUDA_SUCCESS) {
        log(LogLevel::info, explain(result, "cuIpcOpenMemHandle"));
        return nullptr;
    }
    return {pointer_to(base + key.offset), [&gpu, base](std::byte* /*start*/) {
                gpu.clean_up([&] { ISOMEM_CUDA_QUIETLY(cuIpcCloseMemHandle, base); });
            }};
}

}  // namespace isomem::cuda
