// Keeps a PE's memory alive for the PEs that are threads of the same process.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace isomem {

/// Such PEs use each other's own addresses, since ThreadSanitizer knows memory only by those. So
/// one that fails or finalizes first must not unmap what the others may still touch.
class SharedOwnership {
public:
    using Owners = std::vector<std::shared_ptr<const void>>;

    explicit SharedOwnership(Owners own);
    SharedOwnership(const SharedOwnership&) = delete;
    SharedOwnership& operator=(const SharedOwnership&) = delete;
    ~SharedOwnership();

    [[nodiscard]] std::uint64_t token() const { return token_; }

    /// Shares in what the holder of the token owns. False if that has gone.
    bool join(std::uint64_t token);

private:
    Owners own_;
    Owners joined_;
    std::uint64_t token_;
};

}  // namespace isomem
