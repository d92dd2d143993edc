// Memory and copies. A GPU's address is closed to the CPU, and its bytes are kept at another.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>

#include "model.hpp"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace model {
namespace {

enum class Kind { mapped, allocated, borrowed, managed, pinned, pinned_for_gpu };

struct Region {
    Kind kind;
    std::size_t size;
    std::byte* bytes;
    int gpu;
    unsigned readers = ~0U;      // a bit for each GPU
    std::shared_ptr<void> hold;  // of what it takes from the GPU's memory
    CUdeviceptr twin = 0;        // the address by which a GPU knows pinned memory
    int file = -1;               // of an allocation
    int openings = 0;            // of a borrowed one
};

/// What a CUipcMemHandle holds.
struct Loan {
    pid_t process;
    int file;
    std::size_t size;
    int gpu;
    int serial;

    bool operator==(const Loan&) const = default;
};

/// It follows the bytes in an allocation's file.
struct Ledger {
    int serial;
    std::atomic<int> borrowers;
};

/// The file's last byte is the GPU.
struct Allocation {
    int file;
    std::size_t size;
    int gpu;
    std::shared_ptr<void> hold;
};

auto& regions = *new std::map<CUdeviceptr, Region>;
auto& reservations = *new std::map<CUdeviceptr, std::size_t>;  // its bytes follow each
auto& allocations = *new std::map<CUmemGenericAllocationHandle, Allocation>;
auto& loans = *new std::map<CUdeviceptr, Loan>;  // by where they are open
int last_serial = 0;
CUmemGenericAllocationHandle last_handle = 0;
std::size_t used[8];

std::byte* at(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }
CUdeviceptr number(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

CUdeviceptr map_anonymous(std::size_t bytes, int access, CUdeviceptr place = 0) {
    void* const start = mmap(at(place), bytes, access,
                             MAP_PRIVATE | MAP_ANONYMOUS | (place != 0 ? MAP_FIXED : 0), -1, 0);
    require(start != MAP_FAILED, "there is no address space");
    return number(start);
}

template <typename Map, typename Size>
auto* holder(Map& map, CUdeviceptr address, Size size_of) {
    auto after = map.upper_bound(address);
    auto* const entry = after == map.begin() ? nullptr : &*--after;
    return entry != nullptr && address - entry->first < size_of(entry->second) ? entry : nullptr;
}

auto* region_at(CUdeviceptr address) {
    return holder(regions, address, [](const Region& region) { return region.size; });
}

bool is_free(CUdeviceptr start, std::size_t bytes) {
    const auto next = regions.lower_bound(start);
    return region_at(start) == nullptr && (next == regions.end() || next->first >= start + bytes);
}

bool is_on_gpu(CUdeviceptr address) {
    const auto* const entry = region_at(address);
    return entry != nullptr && entry->second.kind < Kind::pinned;
}

/// Null if there is not that much.
std::shared_ptr<void> take_memory(int gpu, std::size_t bytes) {
    if (bytes > gpu_memory - used[gpu]) return nullptr;
    used[gpu] += bytes;
    return {&used[gpu], [=](void* /*unused*/) { used[gpu] -= bytes; }};
}

/// Only mapped chunks join up.
std::byte* find_bytes(unsigned gpus, CUdeviceptr address, std::size_t bytes) {
    const auto* const first = region_at(address);
    require(first != nullptr, "a GPU touches pageable or unmapped memory");
    for (const auto* entry = first;;) {
        require((entry->second.readers & gpus) != 0, "a GPU touches memory without access");
        const CUdeviceptr end = entry->first + entry->second.size;
        if (address + bytes <= end) return first->second.bytes + (address - first->first);
        entry = region_at(end);
        require(first->second.kind == Kind::mapped && entry != nullptr,
                "a range leaves its buffer");
    }
}

std::byte* reach_to_copy(int gpu, CUdeviceptr address, std::size_t bytes) {
    const auto* const entry = region_at(address);
    const bool is_mapped = entry != nullptr && entry->second.kind == Kind::mapped;
    return find_bytes(is_mapped ? 1U << gpu : ~0U, address, bytes);
}

CUresult enqueue_rows(const CUDA_MEMCPY2D& rows, CUstream stream) {
    require(is_on_gpu(rows.dstDevice) || is_on_gpu(rows.srcDevice),
            "a copy within the host waits for its stream");
    const auto each_row = [rows, gpu = current_gpu()](bool moves) {
        const std::size_t width = rows.WidthInBytes;
        const std::size_t last = rows.Height - 1;
        std::byte* const to = reach_to_copy(gpu, rows.dstDevice, last * rows.dstPitch + width);
        std::byte* const from = reach_to_copy(gpu, rows.srcDevice, last * rows.srcPitch + width);
        require(to + width <= from || from + width <= to, "a copy's buffers overlap");
        for (std::size_t row = 0; moves && row <= last; ++row)
            std::memcpy(to + row * rows.dstPitch, from + row * rows.srcPitch, width);
    };
    each_row(false);
    return enqueue(stream, [each_row] { each_row(true); });
}

std::size_t ledger_offset(std::size_t bytes) { return (bytes + 7) / 8 * 8; }
std::size_t file_size(std::size_t bytes) { return ledger_offset(bytes) + sizeof(Ledger); }

Ledger& ledger_of(const Region& region) {
    return *reinterpret_cast<Ledger*>(region.bytes + ledger_offset(region.size));
}

std::byte* map_allocation(int file, std::size_t bytes) {
    void* const kept = mmap(nullptr, file_size(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(kept != MAP_FAILED, "an allocation cannot be mapped");
    return static_cast<std::byte*>(kept);
}

void forget_allocation(CUdeviceptr address) {
    const Region& region = regions.at(address);
    munmap(region.bytes, file_size(region.size));
    close(region.file);
    regions.erase(address);
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes, Kind kind) {
    return enter(Needs::context, [&] {
        synchronize_device();
        const int gpu = current_gpu();
        const auto hold = take_memory(gpu, bytes);
        if (!hold) return CUDA_ERROR_OUT_OF_MEMORY;
        *address = map_anonymous(bytes, PROT_NONE);
        const int file = memfd_create("model", MFD_CLOEXEC);
        require(ftruncate(file, static_cast<off_t>(file_size(bytes))) == 0, "there is no file");
        std::byte* const kept = map_allocation(file, bytes);
        regions[*address] = {kind, bytes, kept, gpu, 1U << gpu, hold, 0, file};
        ledger_of(regions[*address]).serial = ++last_serial;
        return CUDA_SUCCESS;
    });
}

void require_shareable(const CUmemAllocationProp& properties) {
    require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                properties.requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
            "memory must be pinned on a device, and shareable as a file");
}

Region& whole_mapping(CUdeviceptr address, std::size_t bytes) {
    const auto found = regions.find(address);
    require(
        found != regions.end() && found->second.kind == Kind::mapped && found->second.size == bytes,
        "the range must be one whole mapping");
    return found->second;
}

}  // namespace

std::byte* reach(int gpu, CUdeviceptr address, std::size_t bytes) {
    return find_bytes(1U << gpu, address, bytes);
}

}  // namespace model

using namespace model;

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
    return enter(Needs::driver, [&] {
        require_shareable(*properties);
        *bytes = granule;
        return CUDA_SUCCESS;
    });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
    return enter(Needs::context, [&] {
        require(bytes % granule == 0 && alignment == granule && flags == 0, "reserve granules");
        const CUdeviceptr start = map_anonymous(2 * bytes + granule, PROT_NONE);
        *address = (start + granule - 1) / granule * granule;
        reservations[*address] = bytes;
        return CUDA_SUCCESS;
    });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    return enter(Needs::context, [&] {
        const auto gone = reservations.extract(address);
        require(gone && gone.mapped() == bytes && is_free(address, bytes),
                "only a whole reservation with nothing mapped may be freed");
        munmap(at(address), 2 * bytes);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
    return enter(Needs::context, [&] {
        require_shareable(*properties);
        require(bytes != 0 && bytes % granule == 0 && flags == 0, "create whole granules");
        const int gpu = properties->location.id;
        const auto hold = take_memory(gpu, bytes);
        if (!hold) return CUDA_ERROR_OUT_OF_MEMORY;
        const int file = memfd_create("model", MFD_CLOEXEC);
        const std::vector<char> rubbish(4096, 0x5a);  // new memory is not zeroed
        const auto owner = static_cast<char>(gpu);
        require(write(file, rubbish.data(), rubbish.size()) > 0 &&
                    pwrite(file, &owner, 1, static_cast<off_t>(bytes)) == 1,
                "there is no file");
        allocations[*handle = ++last_handle] = {file, bytes, gpu, hold};
        return CUDA_SUCCESS;
    });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    return enter(Needs::context, [&] {
        close(allocations.at(handle).file);
        allocations.erase(handle);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemExportToShareableHandle(void* file, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
    return enter(Needs::context, [&] {
        require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && flags == 0, "export a file");
        *static_cast<int*>(file) = dup(allocations.at(handle).file);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* shared,
                                        CUmemAllocationHandleType type) {
    return enter(Needs::context, [&] {
        require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, "import a file");
        const int file = dup(static_cast<int>(number(shared)));
        const off_t bytes = lseek(file, 0, SEEK_END) - 1;
        char gpu = 0;
        require(pread(file, &gpu, 1, bytes) == 1, "the file is not that of an allocation");
        allocations[*handle = ++last_handle] = {file, static_cast<std::size_t>(bytes), gpu, {}};
        return CUDA_SUCCESS;
    });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    return enter(Needs::context, [&] {
        const Allocation& memory = allocations.at(handle);
        const auto* const room = holder(reservations, address, std::identity());
        require(room != nullptr && address + bytes <= room->first + room->second &&
                    is_free(address, bytes),
                "map into a free part of a reservation");
        require(address % granule == 0 && bytes == memory.size && offset == 0 && flags == 0,
                "map a whole allocation at a granule");
        std::byte* const kept = at(address + room->second);
        require(mmap(kept, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory.file, 0) ==
                    kept,
                "the file cannot be mapped");
        regions[address] = {Kind::mapped, bytes, kept, memory.gpu, 0, memory.hold};
        return CUDA_SUCCESS;
    });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    return enter(Needs::context, [&] {
        synchronize_device();
        map_anonymous(bytes, PROT_NONE, number(whole_mapping(address, bytes).bytes));
        regions.erase(address);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
    return enter(Needs::context, [&] {
        require(count == 1 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
                    access->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
                "only reading and writing by one GPU is modelled");
        synchronize_device();
        Region& region = whole_mapping(address, bytes);
        if (!can_access(access->location.id, region.gpu)) return CUDA_ERROR_INVALID_DEVICE;
        region.readers |= 1U << access->location.id;
        return CUDA_SUCCESS;
    });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location,
                        CUdeviceptr address) {
    return enter(Needs::context, [&] {
        const auto* const entry = region_at(address);
        if (entry == nullptr || entry->second.kind != Kind::mapped) return CUDA_ERROR_INVALID_VALUE;
        *flags = (entry->second.readers >> location->id & 1) * CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        return CUDA_SUCCESS;
    });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    return allocate(address, bytes, Kind::allocated);
}

/// As on a system where the CPU may not touch it while the GPU is busy.
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned /*flags*/) {
    return allocate(address, bytes, Kind::managed);
}

CUresult cuMemFree(CUdeviceptr address) {
    return enter(Needs::context, [&] {
        synchronize_device();
        require(regions.at(address).kind != Kind::borrowed, "close a handle, and do not free it");
        require(ledger_of(regions.at(address)).borrowers == 0,
                "an allocation is freed that another process has open");
        forget_allocation(address);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
    return enter(Needs::context, [&] {
        if (!is_on_gpu(address)) return CUDA_ERROR_NOT_FOUND;
        *base = region_at(address)->first;
        *bytes = region_at(address)->second.size;
        return CUDA_SUCCESS;
    });
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr base) {
    return enter(Needs::context, [&] {
        require(regions.contains(base), "a handle is for the base of an allocation");
        const Region& region = regions.at(base);
        if (region.kind != Kind::allocated) return CUDA_ERROR_INVALID_VALUE;
        const Loan loan{getpid(), region.file, region.size, region.gpu, ledger_of(region).serial};
        std::memcpy(handle, &loan, sizeof loan);
        return CUDA_SUCCESS;
    });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* base, CUipcMemHandle handle, unsigned flags) {
    return enter(Needs::context, [&] {
        Loan loan{};
        std::memcpy(&loan, &handle, sizeof loan);
        require(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, "the flag is not optional");
        require(loan.process != getpid(), "only another process may open a handle");
        synchronize_device();
        const int gpu = current_gpu();
        if (!can_access(gpu, loan.gpu)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
        const auto known = std::ranges::find_if(loans, [&](const auto& each) {
            return each.second == loan && regions.at(each.first).readers == 1U << gpu;
        });
        *base = known != loans.end() ? known->first : map_anonymous(loan.size, PROT_NONE);
        if (loans.emplace(*base, loan).second) {
            const std::string path =
                "/proc/" + std::to_string(loan.process) + "/fd/" + std::to_string(loan.file);
            const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
            std::byte* const kept = map_allocation(file, loan.size);
            regions[*base] = {Kind::borrowed, loan.size, kept, loan.gpu, 1U << gpu, {}, 0, file};
        }
        Region& region = regions.at(*base);
        require(ledger_of(region).serial == loan.serial, "the handle's allocation has been freed");
        ++region.openings;
        ++ledger_of(region).borrowers;
        return CUDA_SUCCESS;
    });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr base) {
    return enter(Needs::context, [&] {
        synchronize_device();
        require(loans.contains(base), "close the address that opening gave");
        Region& region = regions.at(base);
        --ledger_of(region).borrowers;
        if (--region.openings != 0) return CUDA_SUCCESS;
        loans.erase(base);
        forget_allocation(base);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemHostRegister(void* start, size_t bytes, unsigned flags) {
    return enter(Needs::context, [&] {
        synchronize_device();
        if (!is_free(number(start), bytes)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
        require(msync(start, bytes, MS_ASYNC) == 0, "register mapped pages");
        const CUdeviceptr twin = map_anonymous(bytes, PROT_NONE);
        const unsigned readers = (flags & CU_MEMHOSTREGISTER_DEVICEMAP) != 0 ? ~0U : 0;
        // A kernel must use the twin, which is why no GPU's own bit is set here.
        regions[number(start)] = {Kind::pinned, bytes, at(number(start)), 0, 1U << 31, {}, twin};
        regions[twin] = {Kind::pinned_for_gpu, bytes, at(number(start)), 0, readers, {}};
        return CUDA_SUCCESS;
    });
}

CUresult cuMemHostUnregister(void* start) {
    return enter(Needs::context, [&] {
        synchronize_device();
        const auto gone = regions.extract(number(start));
        require(gone && msync(start, gone.mapped().size, MS_ASYNC) == 0,
                "unregister a registered range before it is unmapped");
        munmap(at(gone.mapped().twin), gone.mapped().size);
        regions.erase(gone.mapped().twin);
        return CUDA_SUCCESS;
    });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned flags) {
    static_assert(CU_MEMHOSTALLOC_DEVICEMAP == CU_MEMHOSTREGISTER_DEVICEMAP);
    *start = std::memset(at(map_anonymous(bytes, PROT_READ | PROT_WRITE)), 0x5a, bytes);
    return cuMemHostRegister(*start, bytes, flags);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned flags) {
    return enter(Needs::context, [&] {
        const auto* const entry = region_at(number(host));
        require(entry != nullptr && entry->second.twin != 0 && flags == 0, "it is not pinned");
        *address = entry->second.twin + (number(host) - entry->first);
        return CUDA_SUCCESS;
    });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** places,
                                CUdeviceptr address) {
    return enter(Needs::driver, [&] {
        if (!has_context()) return CUDA_ERROR_INVALID_CONTEXT;
        const auto* const entry = region_at(address);
        for (unsigned which = 0; which < count; ++which) {
            const auto give = [&]<typename Value>(Value value) {
                *static_cast<Value*>(places[which]) = value;
            };
            if (names[which] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
                const auto type = is_on_gpu(address) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
                give(entry != nullptr ? unsigned{type} : 0U);
            } else if (names[which] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
                give(entry != nullptr && entry->second.kind == Kind::managed);
            } else if (names[which] == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) {
                give(entry != nullptr && entry->second.kind == Kind::allocated);
            } else if (names[which] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
                give(entry != nullptr ? entry->second.gpu : -2);
            } else {
                require(names[which] == CU_POINTER_ATTRIBUTE_BUFFER_ID, "it is not modelled");
                give(entry != nullptr ? entry->first : CUdeviceptr{0});
            }
        }
        return CUDA_SUCCESS;
    });
}

CUresult cuMemcpyAsync(CUdeviceptr dest, CUdeviceptr source, size_t bytes, CUstream stream) {
    return enter(Needs::context, [&] {
        CUDA_MEMCPY2D row{};
        row.dstDevice = dest;
        row.srcDevice = source;
        row.WidthInBytes = bytes;
        row.Height = 1;
        return enqueue_rows(row, stream);
    });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
    return enter(Needs::context, [&] {
        require(rows->dstMemoryType == CU_MEMORYTYPE_UNIFIED &&
                    rows->srcMemoryType == CU_MEMORYTYPE_UNIFIED,
                "only unified addresses are modelled");
        const auto [least, most] = std::minmax(rows->dstPitch, rows->srcPitch);
        require(least >= rows->WidthInBytes && most <= longest_pitch, "a pitch is out of range");
        require(!is_on_gpu(rows->dstDevice) || !is_on_gpu(rows->srcDevice),
                "within a GPU, only cuMemAllocPitch's pitches are sure to work");
        // Nothing says that rows may lie in several mappings.
        for (const auto& [first, pitch] : {std::pair(rows->dstDevice, rows->dstPitch),
                                           std::pair(rows->srcDevice, rows->srcPitch)}) {
            if (is_on_gpu(first) &&
                region_at(first) != region_at(first + (rows->Height - 1) * pitch))
                return CUDA_ERROR_INVALID_VALUE;
        }
        return enqueue_rows(*rows, stream);
    });
}

CUresult cuMemsetD8Async(CUdeviceptr dest, unsigned char value, size_t bytes, CUstream stream) {
    return enter(Needs::context, [&] {
        return enqueue(stream, [=, gpu = current_gpu()] {
            std::memset(reach(gpu, dest, bytes), value, bytes);
        });
    });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
