// Data that travels with its own flag, and so needs neither a fence nor a signal.
//
// Each aligned word of 8 bytes holds 4 of data and then the flag. A word moves in one piece, so a
// reader that sees the flag has the data. A flag is not zero, and differs from the slot's last one.
#pragma once

#include "../device/words.hpp"

namespace isomem::ISOMEM_BACK_END {
namespace detail {

ISOMEM_IN_KERNEL U64 flagged(U32 data, U32 flag) { return U64{flag} << 32 | data; }
ISOMEM_IN_KERNEL U32 flag_of(U64 word) { return static_cast<U32>(word >> 32); }
ISOMEM_IN_KERNEL U32 data_of(U64 word) { return static_cast<U32>(word); }

}  // namespace detail

struct alignas(8) Packet8 {
    using Payload = U32;

    U64 word;

    ISOMEM_IN_KERNEL void write(Payload payload, U32 flag) {
        detail::store_relaxed(&word, detail::flagged(payload, flag));
    }

    /// Whether it has that flag.
    ISOMEM_IN_KERNEL bool try_read(U32 flag, Payload& payload) const {
        const U64 seen = detail::load_relaxed(&word);
        payload = detail::data_of(seen);
        return detail::flag_of(seen) == flag;
    }
};

struct alignas(16) Packet16 {
    using Payload = U64;

    U64 words[2];

    ISOMEM_IN_KERNEL void write(Payload payload, U32 flag) {
        detail::store_pair(words, detail::flagged(static_cast<U32>(payload), flag),
                           detail::flagged(static_cast<U32>(payload >> 32), flag));
    }

    ISOMEM_IN_KERNEL bool try_read(U32 flag, Payload& payload) const {
        U64 low = 0;
        U64 high = 0;
        detail::load_pair(words, low, high);
        payload = high << 32 | detail::data_of(low);
        return detail::flag_of(low) == flag && detail::flag_of(high) == flag;
    }
};

namespace detail {

// Plain data is aligned to 4 bytes, and may be of any type.

template <typename Payload>
ISOMEM_IN_KERNEL Payload load_payload(const Byte* data) {
#ifdef __CUDACC__
    const auto* const halves = reinterpret_cast<const U32*>(data);
    if constexpr (sizeof(Payload) == 4)
        return halves[0];
    else
        return U64{halves[1]} << 32 | halves[0];
#else
    Payload payload;
    __builtin_memcpy(&payload, data, sizeof payload);
    return payload;
#endif
}

template <typename Payload>
ISOMEM_IN_KERNEL void store_payload(Byte* data, Payload payload) {
#ifdef __CUDACC__
    auto* const halves = reinterpret_cast<U32*>(data);
    halves[0] = static_cast<U32>(payload);
    if constexpr (sizeof(Payload) == 8) halves[1] = static_cast<U32>(payload >> 32);
    forget_types();
#else
    __builtin_memcpy(data, &payload, sizeof payload);
#endif
}

/// The packets that one of several threads takes.
struct Share {
    Size first;
    Size end;
    Size step;
};

/// A GPU's neighbouring threads take neighbouring packets, and a CPU's take a slice each.
ISOMEM_IN_KERNEL Share share_of(Size count, Size rank, Size threads) {
#ifdef __CUDACC__
    return {rank, count, threads};
#else
    if (threads == 1) return {0, count, 1};
    const Size slice = (count / threads / 16 + 1) * 16;
    const Size first = least(rank * slice, count);
    return {first, least(first + slice, count), 1};
#endif
}

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END
