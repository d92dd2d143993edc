// The memory and the threads behind the handle that kernels are given.
#pragma once

#include <isomem/device/handle.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "base/mapping.hpp"
#include "stream/kernel_watch.hpp"
#include "stream/proxy.hpp"

namespace isomem::stream {

/// All memory is set up with the device heap, since doing that later may wait for a kernel which
/// waits for us. The threads start with the first handle, so that other programs go without.
class KernelSupport {
public:
    static std::size_t block_size(int pes);

    /// The heap is open, and `block` is its first, of that size and zeroed.
    KernelSupport(Context& default_context, std::byte* block, KernelWatch& watch);
    KernelSupport(const KernelSupport&) = delete;
    KernelSupport& operator=(const KernelSupport&) = delete;
    ~KernelSupport();

    /// Where the device must learn how far the heap has grown.
    [[nodiscard]] void* heap_end() const { return &handle_.state->heap_end; }

    const device::Handle& handle();

private:
    Context& context_;
    KernelWatch& watch_;
    Mapping queue_pages_;
    std::shared_ptr<std::byte> pin_;
    device::Handle handle_{};
    std::mutex starting_;
    std::optional<Proxy> proxy_;
};

}  // namespace isomem::stream
