// Guards a collective's source against its own dest.
#pragma once

#include <cstddef>
#include <vector>

#include "core/routes.hpp"
#include "kernels/copy.hpp"

namespace isomem::collective {

/// Checks the two buffers. If they overlap in a way that the algorithm cannot bear, it holds a
/// copy of the source, so that the result is as if the source had been read first.
class SafeSource {
public:
    /// `harmless` is where the source may lie inside dest because it is not changed there.
    SafeSource(const Routes& routes, const void* source, std::size_t source_size, const void* dest,
               std::size_t dest_size, const void* harmless = nullptr)
        : data_(static_cast<const std::byte*>(source)) {
        routes.check_buffer(source, source_size, "source");
        routes.check_buffer(dest, dest_size, "dest");
        if (overlap(source, source_size, dest, dest_size) && source != harmless) [[unlikely]] {
            copy_.assign(data_, data_ + source_size);
            data_ = copy_.data();
        }
    }

    [[nodiscard]] const std::byte* data() const { return data_; }

private:
    const std::byte* data_;
    std::vector<std::byte> copy_;
};

}  // namespace isomem::collective
