// Lets code that loads and stores work on a buffer in a GPU's memory.
#pragma once

#include <cstddef>
#include <memory>

#include "core/runtime.hpp"

namespace isomem {

/// Whether the CPU must not touch the address.
[[gnu::always_inline]] inline bool is_opaque(const Runtime& runtime, const void* address) {
    if (!has_opened_gpu()) [[likely]] {
        return false;
    }
    const DeviceRoutes* const devices = runtime.devices();
    return devices != nullptr && devices->is_opaque(address);
}

/// Host memory that stands in for an opaque buffer. For any other it is the buffer itself, and
/// reading and writing do nothing.
class HostCopy {
public:
    [[gnu::always_inline]] HostCopy(const Runtime& runtime, const void* buffer, std::size_t bytes)
        : buffer_(static_cast<std::byte*>(const_cast<void*>(buffer))), size_(bytes) {
        if (bytes != 0 && is_opaque(runtime, buffer)) [[unlikely]] {
            stand_in(*runtime.devices());
        }
    }

    [[nodiscard]] std::byte* data() const { return copy_ ? copy_.get() : buffer_; }

    /// Brings the buffer's contents here, and gives data().
    [[gnu::always_inline]] std::byte* read() const {
        if (copy_) [[unlikely]] {
            device_->copy(copy_.get(), buffer_, {size_});
        }
        return data();
    }

    void write() const { write(0, {size_}); }

    /// Only those blocks, whose two strides are equal.
    void write(std::size_t offset, const Blocks& blocks) const {
        if (copy_ && blocks.size != 0 && blocks.count != 0)
            device_->copy(buffer_ + offset, copy_.get() + offset, blocks);
    }

private:
    [[gnu::cold]] void stand_in(const DeviceRoutes& devices) {
        if (const DeviceWindow* const heap = devices.window_with(buffer_))
            static_cast<void>(heap->resolve(buffer_, size_));
        device_ = &devices.device();
        copy_ = std::make_unique_for_overwrite<std::byte[]>(size_);
    }

    std::byte* buffer_;
    std::size_t size_;
    Device* device_ = nullptr;
    std::unique_ptr<std::byte[]> copy_;
};

}  // namespace isomem
