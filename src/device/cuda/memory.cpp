#include "device/cuda/memory.hpp"

#include <fcntl.h>

#include <list>
#include <mutex>
#include <vector>

#include "base/held.hpp"
#include "device/cuda/survey.hpp"

namespace isomem::cuda {
namespace {

constexpr auto as_a_file = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

/// The memory stays for as long as it is mapped, or a file stands for it.
struct Allocation {
    explicit Allocation(CUmemGenericAllocationHandle made) : handle(made) {}
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation() { ISOMEM_CUDA_QUIETLY(cuMemRelease, handle); }

    CUmemGenericAllocationHandle handle;
};

bool is_out_of_reach(CUresult result) {
    return result == CUDA_ERROR_INVALID_DEVICE || result == CUDA_ERROR_NOT_SUPPORTED ||
           result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED || result == CUDA_ERROR_TOO_MANY_PEERS;
}

class Range final : public DeviceRange {
public:
    Range(const Gpu& gpu, std::size_t bytes, std::size_t granule) : gpu_(gpu), capacity_(bytes) {
        const Current current(gpu_);
        const CUresult result = driver().cuMemAddressReserve(&base_, bytes, granule, 0, 0);
        if (result == CUDA_ERROR_OUT_OF_MEMORY) {
            fail(Fault::exhausted, "cuMemAddressReserve finds no ", ByteSize{bytes},
                 " of address space for a device heap; raise `ulimit -v`, or set a lower "
                 "SHMEM_SYMMETRIC_SIZE");
        }
        check(result, "cuMemAddressReserve");
    }

    ~Range() override {
        shrink_to(0);
        gpu_.clean_up([&] { ISOMEM_CUDA_QUIETLY(cuMemAddressFree, base_, capacity_); });
    }

    [[nodiscard]] std::byte* base() const override { return pointer_to(base_); }

    [[nodiscard]] bool is_held() const { return held::any_in(base(), capacity_); }

    Descriptor grow(std::size_t bytes) override {
        const Current current(gpu_);
        const CUmemAllocationProp properties = shareable_memory_on(gpu_.index());
        CUmemGenericAllocationHandle handle = 0;
        const CUresult result = driver().cuMemCreate(&handle, bytes, &properties, 0);
        if (result == CUDA_ERROR_OUT_OF_MEMORY) {
            fail(Fault::exhausted, "GPU ", gpu_.index(), " has no ", ByteSize{bytes},
                 " free for the device heap to grow by (cuMemCreate)");
        }
        check(result, "cuMemCreate");
        const Allocation allocation(handle);

        int number = -1;
        ISOMEM_CUDA(cuMemExportToShareableHandle, &number, handle, as_a_file, 0);
        Descriptor file = Descriptor::checked(number, "share a GPU's memory");
        if (fcntl(file.get(), F_SETFD, FD_CLOEXEC) != 0)
            fail_with_errno("cannot keep a GPU's memory from other programs");
        if (!append(allocation, bytes))
            fail(Fault::system, "cuMemSetAccess denies GPU ", gpu_.index(), " its own memory");
        return file;
    }

    bool adopt(int file, std::size_t bytes) override {
        const Current current(gpu_);
        CUmemGenericAllocationHandle handle = 0;
        const CUresult result = driver().cuMemImportFromShareableHandle(
            &handle, reinterpret_cast<void*>(static_cast<std::intptr_t>(file)), as_a_file);
        if (is_out_of_reach(result)) return false;
        check(result, "cuMemImportFromShareableHandle");
        return append(Allocation(handle), bytes);
    }

    void shrink_to(std::size_t size) noexcept override {
        // Only a whole mapping can be taken back.
        for (; size_ > size; chunks_.pop_back()) {
            size_ -= chunks_.back();
            gpu_.clean_up([&] { ISOMEM_CUDA_QUIETLY(cuMemUnmap, base_ + size_, chunks_.back()); });
        }
    }

private:
    bool append(const Allocation& allocation, std::size_t bytes) {
        const std::size_t start = size_;
        chunks_.reserve(chunks_.size() + 1);
        ISOMEM_CUDA(cuMemMap, base_ + start, bytes, 0, allocation.handle, 0);
        chunks_.push_back(bytes);
        size_ += bytes;
        try {
            if (grant_access(gpu_, {base() + start, bytes})) return true;
        } catch (...) {
            shrink_to(start);
            throw;
        }
        shrink_to(start);
        return false;
    }

    const Gpu& gpu_;
    CUdeviceptr base_ = 0;
    std::size_t capacity_;
    std::size_t size_ = 0;
    std::vector<std::size_t> chunks_;
};

/// Ends a range, and the earlier ones whose holds have gone. The release of a hold cannot do that,
/// since unmapping may wait for kernels.
void end_unless_held(Range* range) {
    static constinit std::mutex mutex;
    static auto& kept = *new std::list<std::unique_ptr<Range>>;
    const std::lock_guard lock(mutex);
    if (range != nullptr) kept.emplace_back(range);
    kept.remove_if([](const auto& each) { return !each->is_held(); });
}

}  // namespace

std::shared_ptr<DeviceRange> reserve_range(const Gpu& gpu, std::size_t bytes, std::size_t granule) {
    end_unless_held(nullptr);
    return {new Range(gpu, bytes, granule), end_unless_held};
}

bool grant_access(const Gpu& gpu, std::span<std::byte> chunk) {
    const Current current(gpu);
    CUmemAccessDesc access{};
    access.location = shareable_memory_on(gpu.index()).location;
    access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    const CUresult result =
        driver().cuMemSetAccess(address_of(chunk.data()), chunk.size(), &access, 1);
    if (is_out_of_reach(result)) return false;
    check(result, "cuMemSetAccess");
    return true;
}

std::shared_ptr<std::byte> pin_pages(const Gpu& gpu, std::span<std::byte> pages) {
    const Current current(gpu);
    ISOMEM_CUDA(cuMemHostRegister, pages.data(), pages.size(),
                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    const std::shared_ptr<std::byte> registration(pages.data(), [&gpu](std::byte* start) {
        gpu.clean_up([&] { ISOMEM_CUDA_QUIETLY(cuMemHostUnregister, start); });
    });
    CUdeviceptr address = 0;
    ISOMEM_CUDA(cuMemHostGetDevicePointer, &address, pages.data(), 0);
    return {registration, pointer_to(address)};
}

}  // namespace isomem::cuda
