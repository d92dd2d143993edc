// The library's side of the word by which a handle learns that it must not be used any more.
#pragma once

#include <isomem/channel/guard.hpp>
#include <mutex>

#include "channel/mappable.hpp"

namespace isomem::channel {

struct Hub;
using device::detail::Part;

class Guard {
public:
    /// For the kernels of that device.
    Guard(Hub& hub, Device& side);
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

    void lose(Part part);

    [[nodiscard]] device::detail::Guard for_kernels() const;

    /// Its word is always on the host, and it leads to no notices.
    [[nodiscard]] device::detail::Guard for_library() const;

private:
    void store(std::uint64_t value);

    Hub& hub_;
    Device& side_;
    std::uint64_t serial_;
    MappableMemory::Lease on_host_;
    MappableMemory::Lease on_side_;  // the same, unless that is a GPU
    std::mutex mutex_;
    std::uint64_t lost_ = 0;
};

}  // namespace isomem::channel
