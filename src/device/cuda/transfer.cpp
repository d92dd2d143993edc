#include "device/cuda/transfer.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "device/cuda/survey.hpp"

namespace isomem::cuda {
namespace {

struct Facts {
    unsigned type = 0;
    unsigned is_managed = 0;
    int gpu = -1;
    unsigned long long buffer = 0;
};

/// Unlike its singular, this call succeeds for an address that the driver does not know.
Facts facts_of(const Gpu& gpu, const void* address) {
    Facts facts;
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void* places[] = {&facts.type, &facts.is_managed, &facts.gpu, &facts.buffer};
    const auto ask = [&] {
        return driver().cuPointerGetAttributes(std::size(names), names, places,
                                               address_of(address));
    };
    CUresult result = ask();
    if (result == CUDA_ERROR_INVALID_CONTEXT) {  // mostly none is needed, which is quicker
        const Current current(gpu);
        result = ask();
    }
    // An exit handler may still communicate in host memory.
    if (result != CUDA_ERROR_DEINITIALIZED) check(result, "cuPointerGetAttributes");
    return facts;
}

/// The call fails for memory that was not mapped with cuMemMap.
bool was_granted(const Gpu& gpu, const void* address) {
    const CUmemLocation location = shareable_memory_on(gpu.index()).location;
    unsigned long long flags = 0;
    return driver().cuMemGetAccess(&flags, &location, address_of(address)) == CUDA_SUCCESS &&
           flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

Residence residence_at(const Gpu& gpu, const void* address) {
    const Facts facts = facts_of(gpu, address);
    if (facts.is_managed != 0) return Residence::far;
    if (facts.type == CU_MEMORYTYPE_HOST) return Residence::pinned;
    if (facts.type != CU_MEMORYTYPE_DEVICE) return Residence::pageable;
    return facts.gpu == gpu.index() || was_granted(gpu, address) ? Residence::near : Residence::far;
}

/// The driver refuses a copy that begins in one pinned buffer and ends outside it.
Residence residence_of_blocks(const Gpu& gpu, const std::byte* first, const Blocks& blocks,
                              std::ptrdiff_t stride) {
    const Residence residence = residence_at(gpu, first);
    if (residence != Residence::pinned) return residence;
    const std::ptrdiff_t to_last = static_cast<std::ptrdiff_t>(blocks.count - 1) * stride;
    const Facts low = facts_of(gpu, first + std::min<std::ptrdiff_t>(to_last, 0));
    const Facts high =
        facts_of(gpu, first + std::max<std::ptrdiff_t>(to_last, 0) + blocks.size - 1);
    return low.type == high.type && low.buffer == high.buffer ? residence : Residence::pageable;
}

Blocks simplified(const Blocks& blocks) {
    return blocks.is_dense() ? Blocks{blocks.size * blocks.count} : blocks;
}

bool are_pitches(const Gpu& gpu, const Blocks& blocks) {
    const auto [least, most] = std::minmax(blocks.dest_stride, blocks.source_stride);
    return least >= static_cast<std::ptrdiff_t>(blocks.size) &&
           static_cast<std::size_t>(most) <= gpu.longest_pitch();
}

}  // namespace

bool is_gpu_memory(const Gpu& gpu, const void* address) {
    const Facts facts = facts_of(gpu, address);
    return facts.is_managed != 0 || facts.type == CU_MEMORYTYPE_DEVICE;
}

Residence residence_of(const Gpu& gpu, const Strided& array) {
    return array.data != nullptr ? residence_at(gpu, array.data) : Residence::near;
}

Transfer::Transfer(const Gpu& gpu, void* to, const void* from, const Blocks& shape)
    : dest(static_cast<std::byte*>(to)),
      source(static_cast<const std::byte*>(from)),
      blocks(simplified(shape)),
      dest_residence(residence_of_blocks(gpu, dest, blocks, blocks.dest_stride)),
      source_residence(residence_of_blocks(gpu, source, blocks, blocks.source_stride)),
      gpu_(gpu) {}

bool Transfer::has_overlapping_dest_blocks() const {
    return blocks.count > 1 && static_cast<std::size_t>(std::abs(blocks.dest_stride)) < blocks.size;
}

// With pageable memory, or with no GPU on either side, the driver's copy may wait for the stream.
bool Transfer::try_enqueue(CUstream stream) const {
    const auto [low, high] = std::minmax(dest_residence, source_residence);
    if (low == Residence::pageable || high != Residence::near) return false;
    if (blocks.count == 1) {
        if (overlap(dest, blocks.size, source, blocks.size)) return dest == source;
    } else if (low == Residence::near) {
        // Within a GPU, cuMemcpy2DAsync may refuse pitches that cuMemAllocPitch did not choose.
        if (has_overlapping_dest_blocks()) return false;
        gpu_.enqueue_copy(stream, dest, source, blocks);
        return true;
    } else if (!are_pitches(gpu_, blocks)) {
        return false;
    }
    enqueue_rows(gpu_, stream, dest, source, blocks);
    return true;
}

void enqueue_rows(const Gpu& gpu, CUstream stream, void* dest, const void* source,
                  const Blocks& rows) {
    const Blocks blocks = simplified(rows);
    if (blocks.count > 1 && are_pitches(gpu, blocks)) {
        CUDA_MEMCPY2D copy{};
        copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
        copy.srcDevice = address_of(source);
        copy.srcPitch = static_cast<std::size_t>(blocks.source_stride);
        copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
        copy.dstDevice = address_of(dest);
        copy.dstPitch = static_cast<std::size_t>(blocks.dest_stride);
        copy.WidthInBytes = blocks.size;
        copy.Height = blocks.count;
        // It may refuse rows that lie in several chunks of a heap.
        const CUresult result = driver().cuMemcpy2DAsync(&copy, stream);
        if (result != CUDA_ERROR_INVALID_VALUE) return check(result, "cuMemcpy2DAsync");
    }
    for (std::size_t row = 0; row < blocks.count; ++row) {
        ISOMEM_CUDA(cuMemcpyAsync, address_of(dest) + row * blocks.dest_stride,
                    address_of(source) + row * blocks.source_stride, blocks.size, stream);
    }
}

}  // namespace isomem::cuda
