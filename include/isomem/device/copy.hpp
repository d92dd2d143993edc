// One thread's share of a copy that several make together. The buffers do not overlap.
#pragma once

#include "words.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

#ifdef __CUDACC__
struct alignas(16) Vector {
#else
struct alignas(16) [[gnu::may_alias]] Vector {
#endif
    U64 low;
    U64 high;
};

/// The 16 bytes that begin 1 to 15 bytes into the first of two neighbours.
ISOMEM_IN_KERNEL Vector straddling(Vector first, Vector second, unsigned skew) {
    const U64 low = skew < 8 ? first.low : first.high;
    const U64 middle = skew < 8 ? first.high : second.low;
    const U64 high = skew < 8 ? second.low : second.high;
    const unsigned bits = skew % 8 * 8;
    if (bits == 0) return {low, middle};
    return {low >> bits | middle << (64 - bits), middle >> bits | high << (64 - bits)};
}

/// Several loads come before the first store, since a GPU's thread stalls only at a value's use.
template <typename Load>
ISOMEM_IN_KERNEL void store_vectors(Vector* dest, Size count, Size rank, Size threads, Load load) {
    constexpr Size depth = 4;
    Size at = rank;
    for (; at + (depth - 1) * threads < count; at += depth * threads) {
        Vector held[depth];
        for (Size turn = 0; turn < depth; ++turn) held[turn] = load(at + turn * threads);
        for (Size turn = 0; turn < depth; ++turn) dest[at + turn * threads] = held[turn];
    }
    for (; at < count; at += threads) dest[at] = load(at);
}

/// A GPU's way: neighbouring threads take neighbouring vectors. Whatever the two alignments, all
/// but the ends moves by aligned accesses of 16 bytes, and none reaches outside a buffer.
ISOMEM_OUT_OF_LINE void copy_interleaved(Byte* dest, const Byte* source, Size size, Size rank,
                                         Size threads) {
    constexpr Size width = sizeof(Vector);
    Size head = (width - number_of(dest) % width) % width;
    const auto skew = static_cast<unsigned>((number_of(source) + head) % width);
    if (head < skew) head += width;
    head = least(head, size);
    const Size read_beyond = (width - skew) % width;
    const Size count = size - head < read_beyond ? 0 : (size - head - read_beyond) / width;

    for (Size at = rank; at < head; at += threads) dest[at] = source[at];
    if (count != 0) {
        auto* const to = reinterpret_cast<Vector*>(dest + head);
        const auto* const from = reinterpret_cast<const Vector*>(source + head - skew);
        if (skew == 0) {
            store_vectors(to, count, rank, threads, [&](Size at) { return from[at]; });
        } else {
            store_vectors(to, count, rank, threads,
                          [&](Size at) { return straddling(from[at], from[at + 1], skew); });
        }
    }
    for (Size at = head + count * width + rank; at < size; at += threads) dest[at] = source[at];
}

template <typename Word>
ISOMEM_IN_KERNEL bool copy_if_word(void* dest, const void* source, Size size, Size rank) {
    if (size != sizeof(Word) || number_of(dest) % sizeof(Word) != 0) return false;
    struct Bytes {
        Byte each[sizeof(Word)];
    };
    if (rank != 0) return true;
    store_relaxed(static_cast<Word*>(dest),
                  number_of(source) % sizeof(Word) == 0
                      ? load_relaxed(static_cast<const Word*>(source))
                      : bit_cast<Word>(*static_cast<const Bytes*>(source)));
    return true;
}

/// A word is moved in one piece, because it may be a flag.
ISOMEM_IN_KERNEL void copy(void* dest, const void* source, Size size, Size rank = 0,
                           Size threads = 1) {
    if (copy_if_word<U64>(dest, source, size, rank) ||
        copy_if_word<U32>(dest, source, size, rank) ||
        copy_if_word<unsigned short>(dest, source, size, rank))
        return;
    auto* const to = static_cast<Byte*>(dest);
    const auto* const from = static_cast<const Byte*>(source);
#ifdef __CUDACC__
    forget_types();
    copy_interleaved(to, from, size, rank, threads);
    forget_types();
#else
    // A CPU's threads do better with a slice each, of whole cache lines.
    const Size slice = (size / threads / 64 + 1) * 64;
    const Size start = least(rank * slice, size);
    __builtin_memmove(to + start, from + start, least(slice, size - start));
#endif
}

}  // namespace isomem::ISOMEM_BACK_END::detail
