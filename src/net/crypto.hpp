// Proofs that one knows a key, by OpenSSL's libcrypto.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/wiped.hpp"

namespace isomem::net {

using Key = std::array<std::uint8_t, 32>;
using Digest = std::array<std::uint8_t, 32>;

/// From the kernel's generator.
Key random_key();

/// HMAC-SHA-256. The library is loaded when the first of these is made, so that a job on one node
/// pays neither its time nor its memory.
class Signer {
public:
    explicit Signer(const Key& key);

    [[nodiscard]] Digest sign(std::span<const std::byte> message) const;

    /// Takes the same time wherever a wrong digest differs.
    [[nodiscard]] bool verifies(std::span<const std::byte> message, const Digest& digest) const;

private:
    Wiped<Key> key_;
};

}  // namespace isomem::net
