// The atomic operations, on a word that this process can address.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <isomem/device/words.hpp>

namespace isomem {

using device::detail::AtomicOp;

/// Gives the earlier value, except for `set`.
template <typename Word>
[[gnu::always_inline]] inline Word apply_atomic(AtomicOp op, void* address, Word operand,
                                                Word expected) noexcept {
    const std::atomic_ref<Word> word(*static_cast<Word*>(address));
    switch (op) {
        case AtomicOp::load: return word.load(std::memory_order_acquire);
        case AtomicOp::set: word.store(operand, std::memory_order_release); return 0;
        case AtomicOp::swap: return word.exchange(operand);
        case AtomicOp::compare_swap:
            word.compare_exchange_strong(expected, operand);
            return expected;
        case AtomicOp::add: return word.fetch_add(operand);
        case AtomicOp::bit_and: return word.fetch_and(operand);
        case AtomicOp::bit_or: return word.fetch_or(operand);
        case AtomicOp::bit_xor: return word.fetch_xor(operand);
    }
    return 0;
}

/// An operation as data, for when it travels.
struct AtomicRequest {
    AtomicOp op;
    std::uint8_t width;  ///< 4 or 8 bytes
    std::uint64_t operand = 0;
    std::uint64_t expected = 0;
};

/// Stores the earlier value, in the request's width, at `fetched` unless that is null.
void apply_atomic(const AtomicRequest& request, void* address, void* fetched) noexcept;

}  // namespace isomem
