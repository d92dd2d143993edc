// The element types and operations of reductions. Their numbers are those in shmemx.h.
#pragma once

#include <cstddef>
#include <type_traits>

namespace isomem {

enum class Element {
    none,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float16,
    bfloat16,
    float32,
    float64,
    long_double,
    complex64,
    complex128,
    plain_char = std::is_signed_v<char> ? int8 : uint8,
};

enum class ReduceOp { none, bit_and, bit_or, bit_xor, max, min, sum, product, average };

/// These fail for a number that names nothing.
std::size_t size_of(Element element);
const char* name_of(Element element);
const char* name_of(ReduceOp op);

}  // namespace isomem
